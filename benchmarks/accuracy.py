"""Trains ddf-detr-nano and YOLO26n from scratch for the same time, and scores both alike.

They train at once, each on one core of its own.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from ddf_perception.inference.detections import Detections
from ddf_perception.inference.model_file import read_model
from ddf_perception.labels.evaluation import evaluate
from ddf_perception.labels.reading import read_dataset
from ddf_perception.labels.scores import score

HERE = Path(__file__).parent
PEER_PYTHON = HERE.parent / ".peers/bin/python"
# `ddf train` tunes the allocator for itself; the peer gets the same.
ALIKE = {
    "OMP_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "1073741824",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--minutes", default="20")
    args = parser.parse_args()
    args.out.mkdir(parents=True)
    ddf = Path(sys.executable).with_name("ddf")
    commands = {
        "ours": [ddf, "train", args.train, "--minutes", args.minutes, "--out", args.out / "ours"],
        "peer": [
            PEER_PYTHON,
            HERE / "peers/train_yolo.py",
            args.train,
            args.test,
            args.minutes,
            args.out / "peer",
        ],
    }
    running = []
    for core, (name, command) in zip(os.sched_getaffinity(0), commands.items(), strict=False):
        with (args.out / f"{name}.log").open("w") as log:
            pinned = ["taskset", "-c", str(core), *command]
            running.append(subprocess.Popen(pinned, env=os.environ | ALIKE, stdout=log, stderr=log))
    if sum(abs(process.wait()) for process in running):
        sys.exit(f"a run failed; see the logs in {args.out}")

    test, boxes = read_dataset(args.test), json.loads((args.out / "peer/boxes.json").read_text())
    found = []
    for sample in test.samples:
        rows = [
            [*one["box_xyxy"], one["score"], test.classes.index(one["class"])]
            for one in boxes
            if Path(one["image"]).name == sample.path.name
        ]
        table = np.reshape(rows, (-1, 6))
        found.append(Detections(table[:, :4], table[:, 4], table[:, 5].astype(int)))
    results = {
        "ddf-detr-nano": evaluate(read_model(args.out / "ours/model.onnx"), test, None),
        "in INT8": evaluate(read_model(args.out / "ours/model.onnx", "int8"), test, None),
        "YOLO26n": score(test.classes, test.samples, found, [0.25] * len(test.classes)),
    }
    print(json.dumps({name: one.figures() for name, one in results.items()}, indent=1))


if __name__ == "__main__":
    main()
