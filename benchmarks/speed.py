"""Times this package beside its peers, in turns, on the same cores with OpenVINO in FP32.

Run it by scripts/with-ros. Without --weights the peer is untrained and finds nothing, which
spares it SAHI's merging.
"""

import argparse
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ddf_perception.checkup.timing import PICTURES_WH, field_picture
from ddf_perception.inference.backends.openvino_backend import openvino
from ddf_perception.inference.detector import Detector
from ddf_perception.inference.model_file import ModelInfo, read_model
from ddf_perception.ros import running
from ddf_perception.ros.launch_plan import Process
from ddf_perception.sources.bag import bag_messages
from ddf_perception.survey.notices import Notices

HERE = Path(__file__).parent
PEER_PYTHON = HERE.parent / ".peers/bin/python", "-E"


def seconds(work: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def compare(name: str, ours: Callable[[], float], peer: Callable[[], float], rounds: int) -> float:
    """Each callable gives its own seconds. Returns the peer's."""
    times_s = [(ours(), peer()) for _ in range(rounds)]
    ours_s, peer_s = map(statistics.median, zip(*times_s, strict=True))
    print(
        f"{name}: {1e3 * ours_s:.1f} ms, peer {1e3 * peer_s:.1f} ms: {peer_s / ours_s:.2f}x",
        flush=True,
    )
    return peer_s


def network(graph: bytes) -> Callable[[], float]:
    core = openvino.Core()
    config = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    request = core.compile_model(core.read_model(graph), "CPU", config).create_infer_request()
    pixels, tile = request.get_input_tensor().data, field_picture((800, 800))
    pixels[0] = tile if pixels.dtype == np.uint8 else tile.transpose(2, 0, 1) / 255
    return partial(seconds, request.infer)


def untrained(preset: str) -> bytes:
    from ddf_perception.training.checkpoint import Checkpoint
    from ddf_perception.training.export import export_graph
    from ddf_perception.training.model.detector import Network
    from ddf_perception.training.recipes import PRESETS

    shape = PRESETS[preset].architecture
    weights = Network(shape, 2).state_dict()
    for weight in weights.values():  # or the exporter would drop the layers that start at zero
        if weight.is_floating_point() and not weight.any():
            weight.normal_(0, 0.01)
    info = ModelInfo(preset=preset, classes=("a", "b"), score_thresholds=(0.5, 0.5))
    return export_graph(Checkpoint(info, shape, weights, {}))


class Sahi:
    def __init__(self, folder: Path, weights: Path | None) -> None:
        command = [*PEER_PYTHON, HERE / "peers/sahi_yolo.py", folder]
        with (folder / "log").open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(
                command + [weights] * bool(weights), text=True, **pipes
            )
        assert "ready\n" in self._process.stdout, (folder / "log").read_text()
        self.boxes = 0

    def __call__(self, paths: list[Path], scale: float = 1.0) -> float:
        print(scale, *paths, file=self._process.stdin, flush=True)
        taken_s, boxes = self._process.stdout.readline().split()
        self.boxes = int(boxes)
        return float(taken_s)


def pictures(sahi: Sahi, folder: Path) -> None:
    with Detector(read_model(), "openvino") as detector:
        for name, size_wh in PICTURES_WH.items():
            np.save(folder / "picture.npy", picture := field_picture(size_wh))
            ours = partial(seconds, partial(detector.detect, picture))
            compare(
                name, ours, partial(sahi, [folder / "picture.npy"]), 9 if name == "1080p" else 3
            )
            print(f"  boxes: {len(detector.detect(picture))}, peer {sahi.boxes}")


def flight(sahi: Sahi, folder: Path, tools: Path) -> None:
    def tool(name: str, *arguments: object) -> str:
        return subprocess.check_output(
            [sys.executable, tools / name, *map(str, arguments)], text=True
        )

    def survey() -> float:
        out = tempfile.mkdtemp(dir=folder)
        command = [
            "ddf",
            "survey",
            folder / "film/bag",
            "--field",
            folder / "film/field.yaml",
            "--out",
            out,
        ]
        return seconds(
            lambda: summaries.append(json.loads(subprocess.check_output([*command, "--json"])))
        )

    tool("fly.py", "film", folder / "film", "--seed", 21)
    frames, summaries = [], []
    for message in bag_messages(folder / "film/bag", Notices(), {}):
        if hasattr(message, "format"):
            frames.append(folder / f"{len(frames)}.jpg")
            frames[-1].write_bytes(message.data)
        elif hasattr(message, "k"):
            focal_px = message.k[0]
    ours_s = [survey()]
    about = summaries[0]["flight"]
    scale = about["height_m"] / focal_px / read_model().info.gsd_m
    peer_s = 0.0
    for half in (frames[::2], frames[1::2]):
        peer_s += sahi(half, scale)
        ours_s.append(survey())
    frame_s, survey_s = peer_s / len(frames), statistics.median(ours_s)
    print(f"ddf survey: {survey_s:.1f} s, peer {peer_s:.1f} s: {peer_s / survey_s:.1f}x")
    mapped = about["frames_mapped"]
    print(f"  on the {mapped} frames that it maps: {frame_s * mapped / survey_s:.2f}x")

    tool("fly.py", "film", folder / "fast", "--seed", 22, "--fps", 30)
    settings = {"field": str(folder / "fast/field.yaml"), "output_dir": str(folder / "surveys")}
    node = running.start(Process("perception_node", settings), subprocess.DEVNULL)
    heard = json.loads(tool("play.py", folder / "fast"))
    status = Path(f"/proc/{node.pid}/status").read_text()
    node.send_signal(signal.SIGINT)
    node.wait()
    score = json.loads(tool("score.py", folder / "fast", next((folder / "surveys").iterdir())))
    rate_hz = 30 * heard["answered"] / heard["frames"]
    print(f"node: {rate_hz:.1f} frames a second, peer {1 / frame_s:.1f}: {rate_hz * frame_s:.2f}x")
    print(f"  p95 delay {heard['delay_ms_p95']} ms, peer's time for a frame {1e3 * frame_s:.0f} ms")
    peak_mb = int(status.split("VmHWM:")[1].split()[0]) >> 10
    print(f"  recall of plants {score['plants']['recall']}, peak {peak_mb} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE / "../../shared")
    parser.add_argument("--weights", type=Path, help="a YOLO26n trained on `ddf scenes`")
    parser.add_argument("--only", choices=("nano", "large", "pictures", "flight"), nargs="+")
    args = parser.parse_args()
    parts = args.only or ("nano", "large", "pictures", "flight")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sahi = Sahi(folder, args.weights)
        if "nano" in parts:
            graphs = read_model().graph, (folder / "yolo26n.onnx").read_bytes()
            compare("ddf-detr-nano", *map(network, graphs), 60)
        if "large" in parts:
            upstream = folder / "rt_detr.onnx"
            subprocess.run([*PEER_PYTHON, HERE / "peers/rt_detr.py", upstream], check=True)
            ours = network(untrained("ddf-detr"))
            compare("ddf-detr, against RT-DETR-R18", ours, network(upstream.read_bytes()), 11)
            compare("  against our rt-detr-r18", ours, network(untrained("rt-detr-r18")), 11)
        if "pictures" in parts:
            pictures(sahi, folder)
        if "flight" in parts:
            flight(sahi, folder, args.shared.resolve() / "flights")


if __name__ == "__main__":
    main()
