"""Makes a set of small, dense objects from the output of `ddf scenes`."""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from ddf_perception.coco import Labelled, write_coco
from ddf_perception.inference.model_file import PAD_GREY
from ddf_perception.inference.pictures import read_picture, rescaled
from ddf_perception.labels.dataset import Sample
from ddf_perception.labels.reading import read_dataset

PICTURES = {"train": 120, "test": 50}
SHRINK = 0.75  # to the shipped model's 4 mm a pixel, so that the peer can fly `make speed` too
PANE_PX = 384


def mosaic(scenes: Iterator[Sample], folder: Path, name: str) -> Labelled:
    picture, boxes, class_ids = np.full((2 * PANE_PX, 2 * PANE_PX, 3), PAD_GREY, np.uint8), [], []
    for (left, top), scene in zip(product((0, PANE_PX), repeat=2), scenes, strict=False):
        pane = rescaled(read_picture(scene.path), SHRINK)[:PANE_PX, :PANE_PX]
        picture[top : top + pane.shape[0], left : left + pane.shape[1]] = pane
        boxes_xyxy = SHRINK * scene.boxes_xyxy
        inside = (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]).max(1) < 2 * PANE_PX
        boxes.append(boxes_xyxy[inside].clip(0, PANE_PX) + np.tile([left, top], 2))
        class_ids.append(scene.class_ids[inside])
    cv2.imwrite(str(folder / name), picture)
    return Labelled(name, picture.shape[1::-1], np.concatenate(boxes), np.concatenate(class_ids))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scenes", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    dataset = read_dataset(args.scenes)
    scenes = iter(dataset.samples)
    (args.out / "images").mkdir(parents=True)
    for part, count in PICTURES.items():
        pictures = [mosaic(scenes, args.out, f"images/{part}_{at}.png") for at in range(count)]
        write_coco(args.out / f"{part}.json", dataset.description, dataset.classes, pictures)
        boxes = np.concatenate([one.boxes_xyxy for one in pictures])
        side_px = np.median(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)))
        print(f"{part}: {len(boxes) / count:.0f} objects a picture, of {side_px:.0f} pixels")


if __name__ == "__main__":
    main()
