"""Writes a precision into a model's graph, which is how TensorRT 10 and 11 alike take it.

Only convolutions and the plain arithmetic between them are lowered. Norms, the power kernel,
attention, sampling and box decoding all lie behind some other operation, and so stay in FP32.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ddf_perception.arrays import Array
from ddf_perception.errors import InputError
from ddf_perception.inference.model_file import ModelFile

SAFER = {"int8": "fp16", "fp16": "fp32"}
_FOLLOWERS = {
    *("Add", "Mul", "Relu", "Sigmoid"),
    *("Concat", "DepthToSpace", "MaxPool", "Resize", "Slice", "Split"),
}
_ONLY_FIRST_INPUT_IS_DATA = {"Resize", "Slice", "Split"}


def graph_at(model: ModelFile, precision: str, round_joined: bool = True) -> bytes:
    """Without `round_joined`, INT8 leaves out the convolutions that read a concatenation."""
    if precision in ("auto", "fp32"):
        return model.graph
    proto = onnx.load_from_string(model.graph)
    editor = _Editor(proto.graph)
    if precision == "fp16":
        _halve(editor)
    elif model.info.input_ranges:
        _quantise(editor, model.info.input_ranges, round_joined)
    else:
        raise InputError(f"{model.path} is from an unfinished run, and has no ranges for INT8")
    editor.commit()
    return proto.SerializeToString()


class _Editor:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.nodes: list[onnx.NodeProto] = []
        self.constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer}

    def constant(self, name: str, value: Array) -> str:
        self.constants[name] = value
        return name

    def add(self, kind: str, inputs: list[str], output: str, **attributes: int) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output], output, **attributes))  # type: ignore[arg-type]
        return output

    def commit(self) -> None:
        used = {name for node in self.nodes for name in node.input}
        kept = [
            numpy_helper.from_array(v, name) for name, v in self.constants.items() if name in used
        ]
        del self.graph.node[:], self.graph.initializer[:], self.graph.value_info[:]
        self.graph.node.extend(self.nodes)
        self.graph.initializer.extend(kept)


def _halve(editor: _Editor) -> None:
    halves: set[str] = set()

    @cache
    def as_type(name: str, half: bool) -> str:
        if not name or (name in halves) == half:
            return name
        if name in editor.constants:
            return editor.constant(f"{name}/fp16", editor.constants[name].astype(np.float16))
        kind = TensorProto.FLOAT16 if half else TensorProto.FLOAT
        return editor.add("Cast", [name], f"{name}/fp{32 >> half}", to=kind)

    for node in editor.graph.node:
        data = node.input[: 1 if node.op_type in _ONLY_FIRST_INPUT_IS_DATA else None]
        half = node.op_type == "Conv" or (
            node.op_type in _FOLLOWERS and not halves.isdisjoint(data)
        )
        for at, name in enumerate(data):
            node.input[at] = as_type(name, half)
        if half:
            halves.update(node.output)
        editor.nodes.append(node)


def _quantise(editor: _Editor, input_ranges: Mapping[str, float], round_joined: bool) -> None:
    """Symmetric, and by channel for weights, as TensorRT asks."""

    def rounded(name: str, scale: Array, stem: str, **axis: int) -> str:
        steps = [
            editor.constant(f"{stem}/scale", scale.astype(np.float32)),
            editor.constant(f"{stem}/zero", np.zeros(scale.shape, np.int8)),
        ]
        whole = editor.add("QuantizeLinear", [name, *steps], f"{stem}/int8", **axis)
        return editor.add("DequantizeLinear", [whole, *steps], f"{stem}/rounded", **axis)

    @cache
    def rounded_weight(name: str) -> str:
        peaks = np.abs(editor.constants[name]).max((1, 2, 3))
        return rounded(name, np.maximum(peaks, 1e-6) / 127, name, axis=0)

    joined = {node.output[0] for node in editor.graph.node if node.op_type == "Concat"}
    for node in editor.graph.node:
        chosen = node.op_type == "Conv" and (round_joined or node.input[0] not in joined)
        if chosen and (weight := node.input[1]) in input_ranges:
            scale = np.array(input_ranges[weight] / 127)
            node.input[0] = rounded(node.input[0], scale, f"{node.output[0]}/input")
            node.input[1] = rounded_weight(weight)
        editor.nodes.append(node)
