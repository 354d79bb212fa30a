"""A float model and what was learnt about it on the calibration frames, from which lower precisions are made."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from onnx import ModelProto, TensorProto, helper
from tqdm import tqdm

from ..common.errors import InputError
from ..engines.cpu import CpuNetwork
from ..engines.model_info import ModelInfo
from .answers import Answer
from .equalisation import equalise
from .examples import Example, Stored
from .graph import box_head, element_types, tidy
from .half import beyond_half, emulation, to_half
from .models import metadata
from .observation import observe
from .quantisation import multiply_adds, quantise, quantised_tensors, worth_quantising
from .ranges import choose_range
from .settings import Method, Precision

_RECORD_KEY = "thermwatch.precision"
_EQUALISING_FRAMES = 25


class Layer(msgspec.Struct, frozen=True):
    name: str
    precision: Precision
    multiply_adds: int


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """Kept in a lowered graph's metadata, so that the graph's hash also covers the frames it came from."""

    version: Literal[1] = 1
    precision: Precision
    layers: tuple[Layer, ...]
    frames: int = 0
    frames_with_targets: int = 0
    frames_sha256: str | None = None
    ranges: Method | None = None
    passed_gate: bool = False


def record_of(model: ModelProto) -> Record | None:
    """None for a float model."""
    text = metadata(model).get(_RECORD_KEY)
    try:
        return None if text is None else msgspec.json.decode(text, type=Record)
    except msgspec.DecodeError as error:
        raise InputError(f"The model's record of its precision is unreadable: {error}. Convert it again.") from error


def float_record(model: ModelProto, info: ModelInfo, size_wh: tuple[int, int]) -> Record:
    model, blank = tidy(model), np.zeros(info.padded_wh(*size_wh)[::-1], np.uint8)
    seen = observe(model, [Example(blank.astype(np.float32), Answer(blank, blank, blank), None)])
    layers = tuple(Layer(name, "fp32", count) for name, count in multiply_adds(model, seen).items())
    return Record(precision="fp32", layers=layers)


def on_cpu(model: ModelProto) -> CpuNetwork:
    """With the rounding and overflow that it will have on a GPU."""
    return CpuNetwork(emulation(model).SerializeToString(), Path("The model"))


def loaded(frames: Sequence[Stored], activity: str) -> Iterator[Example]:
    return (frame.load() for frame in tqdm(frames, activity, unit="frame", leave=False, disable=None))


class Calibrator:
    def __init__(self, model: ModelProto, frames: Sequence[Stored], method: Method | None) -> None:
        """With no method of choosing ranges, only FP16 can be made."""
        self.model = tidy(model)
        self._frames, self._method = frames, method
        tensors = quantised_tensors(self.model) if method else []
        if tensors:
            some = frames[:: max(1, len(frames) // _EQUALISING_FRAMES)]
            self.model = equalise(self.model, observe(self.model, loaded(some, "Equalising"), tensors))
        self._seen = observe(self.model, loaded(frames, "Calibrating"), tensors)
        self._ranges = {name: choose_range(self._seen.spreads[name], method) for name in tensors if method}
        # A box's corner needs more than FP16's half pixel, and INT8 has too few steps for the logits behind it.
        gives_boxes = ModelInfo.from_metadata(metadata(model), Path("The model")).boxes
        decoding, last_layers = box_head(self.model) if gives_boxes else (set(), set())
        self._keep_single = beyond_half(self.model, self._seen) | decoding
        self.work = multiply_adds(self.model, self._seen)
        self.candidates = worth_quantising(self.model, self.work) - self._keep_single - last_layers if method else set()

    def quantised(self, int8_layers: Collection[str]) -> ModelProto:
        """With the rest still in FP32."""
        return quantise(self.model, int8_layers, self._ranges, self._seen)

    def graph(self, int8_layers: Collection[str] = (), passed_gate: bool = False) -> ModelProto:
        model = to_half(self.quantised(int8_layers), self._keep_single)
        types = element_types(model)
        halves = {node.name for node in model.graph.node if types.get(node.output[0]) == TensorProto.FLOAT16}
        record = Record(
            precision="int8" if int8_layers else "fp16",
            layers=tuple(
                Layer(name, "int8" if name in int8_layers else "fp16" if name in halves else "fp32", count)
                for name, count in self.work.items()
            ),
            frames=len(self._frames),
            frames_with_targets=sum(bool(frame.class_pixels.any()) for frame in self._frames),
            frames_sha256=hashlib.sha256(b"".join(frame.digest for frame in self._frames)).hexdigest(),
            ranges=self._method if int8_layers else None,
            passed_gate=passed_gate,
        )
        helper.set_model_props(model, metadata(model) | {_RECORD_KEY: msgspec.json.encode(record).decode()})
        return model
