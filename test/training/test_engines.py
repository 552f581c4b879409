"""No GPU is needed: NVIDIA's own builder makes real engines, though it cannot run them."""

from pathlib import Path

import onnx
import pytest
import tensorrt_rtx as trt
import torch

from ddf_perception.inference.engines.building import build_engine, give_up
from ddf_perception.inference.engines.cache import timing_file
from ddf_perception.inference.model_file import ModelFile, ModelInfo, read_model
from ddf_perception.inference.precision import graph_at
from ddf_perception.training.checkpoint import Checkpoint
from ddf_perception.training.export import export_graph, input_ranges
from ddf_perception.training.model.detector import Network
from ddf_perception.training.recipes import PRESETS

FRAGILE = {
    "LayerNormalization",
    "BatchNormalization",
    "Pow",
    "MatMul",
    "Softmax",
    "GridSample",
    "Exp",
    "ReduceMean",
    "Sqrt",
}
LOGGER = trt.Logger(trt.Logger.ERROR)


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def build(graph):
    builder = trt.Builder(LOGGER)
    config = builder.create_builder_config()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM86, 0)
    return build_engine(trt, builder, config, graph, timing_file("test"))


def model_of(preset):
    if preset == "ddf-detr-nano":
        return read_model()
    shape = PRESETS[preset].architecture
    info = ModelInfo(preset=preset, classes=("a", "b"), score_thresholds=(0.5, 0.5), tile_px=320)
    checkpoint = Checkpoint(info, shape, Network(shape, 2).state_dict(), {})
    info = info.changed(
        input_ranges=input_ranges(checkpoint, [torch.randint(256, (1, 128, 128, 3))])
    )
    return ModelFile(Path(preset), export_graph(checkpoint), info)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_builds_at_every_precision_with_its_fragile_parts_in_fp32(preset):
    model = model_of(preset)
    for precision in ("fp32", "fp16", "int8"):
        graph = graph_at(model, precision)
        assert len(build(graph)) > 1e5
        typed = onnx.shape_inference.infer_shapes(onnx.load_from_string(graph), True, True)
        assert typed.opset_import[0].version == 18
        halves = {
            one.name
            for one in typed.graph.value_info
            if one.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
        }
        lowered = {node.op_type for node in typed.graph.node if halves.intersection(node.output)}
        assert not lowered & FRAGILE
        assert ("Conv" in lowered) == (precision == "fp16")
        rounded = sum(node.op_type == "DequantizeLinear" for node in typed.graph.node)
        assert rounded >= len(model.info.input_ranges) > 15 if precision == "int8" else not rounded


def test_a_build_can_be_given_up():
    give_up.set()
    try:
        with pytest.raises(KeyboardInterrupt):
            build(read_model().graph)
    finally:
        give_up.clear()
