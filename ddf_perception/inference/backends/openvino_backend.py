"""OpenVINO on an x86 CPU."""

import sys
from collections.abc import Iterable

from ddf_perception.arrays import Array, Picture
from ddf_perception.inference.model_file import OUTPUT_NAMES, ModelFile
from ddf_perception.inference.precision import graph_at

# Importing OpenVINO loads its converter, which reports the import to its makers. We need neither.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402


class OpenVinoBackend:
    name = "openvino"

    def __init__(self, model: ModelFile) -> None:
        core = openvino.Core()
        # Left alone it picks bf16, which rounds a box at pixel 800 to the nearest 4.
        config = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        self.precision = model.precision.replace("auto", "fp32")
        # It computes a rounded concatenation wrongly, and small objects are lost.
        graph = graph_at(model, self.precision, round_joined=False)
        compiled = core.compile_model(core.read_model(graph), "CPU", config)
        self._request = compiled.create_infer_request()

    def run(self, tiles: Iterable[Picture]) -> list[tuple[Array, Array]]:
        results = (self._request.infer(tile[None], share_inputs=True) for tile in tiles)
        return [(one[OUTPUT_NAMES[0]][0], one[OUTPUT_NAMES[1]][0]) for one in results]

    def close(self) -> None:
        del self._request


start = OpenVinoBackend
