"""Watching the float model's tensors on the calibration frames. Only running totals are kept."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import cv2
import numba
import numpy as np
import onnxruntime
from onnx import ModelProto, helper

from ..engines.cpu import open_session, session_options
from ..runtime.arrays import Array, Floats, Labels
from .examples import Example
from .graph import Rewrite, activations, copy_of

# A bin is the top 16 bits of a float32, less the sign: under 1 % wide at any magnitude, so one pass is enough.
BIN_TOPS = (np.arange(1, 0x7F80, dtype=np.uint32) << 16).view(np.float32)
_BINS = 0x8000


@dataclass
class Spread:
    """How a tensor's magnitudes are spread."""

    everywhere: Array = field(default_factory=lambda: np.zeros(_BINS))
    on_targets: Array = field(default_factory=lambda: np.zeros(_BINS))  # each target counts once, whatever its size
    channel_sums: Array = field(default_factory=lambda: np.zeros(1))
    channel_peaks: Array = field(default_factory=lambda: np.zeros(1))
    places: int = 0  # summed per channel


@dataclass
class Observations:
    peaks: dict[str, float] = field(default_factory=dict)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # on the last frame
    spreads: dict[str, Spread] = field(default_factory=dict)


def observe(model: ModelProto, examples: Iterable[Example], spread_of: Collection[str] = ()) -> Observations:
    """The peak and shape of every activation, and the spread of those named."""
    probed, names = _with_probes(model, spread_of)
    options = session_options()
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED  # in the given order, so each is freed early
    session = open_session(probed.SerializeToString(), options)
    seen = Observations(spreads={name: Spread() for name in spread_of})
    for example in examples:
        results = session.run(None, {model.graph.input[0].name: example.image[None, None]})
        for name, low, high, shape in zip(names, results[0::3], results[1::3], results[2::3], strict=False):
            seen.peaks[name] = max(seen.peaks.get(name, 0.0), float(high), -float(low))
            seen.shapes[name] = tuple(shape.tolist())
        weights = {example.image.shape: _target_weights(example.reference.mask, example.image.shape)}
        for spread, tensor in zip(seen.spreads.values(), results[3 * len(names) :], strict=True):
            _add(spread, tensor, weights, example.image.shape)
    return seen


def _with_probes(model: ModelProto, whole: Collection[str]) -> tuple[ModelProto, list[str]]:
    """Reducing inside the graph saves holding every tensor at once."""
    wanted, probed = activations(model), copy_of(model)
    graph, rewrite = probed.graph, Rewrite(probed.graph)
    names: list[str] = []
    outputs: list[str] = []

    def probe(tensors: Iterable[str]) -> None:
        for name in filter(wanted.__contains__, tensors):
            names.append(name)
            outputs.extend(rewrite.add(operator, name, keepdims=0) for operator in ("ReduceMin", "ReduceMax"))
            outputs.append(rewrite.add("Shape", name))

    probe([graph.input[0].name])
    for node in graph.node:
        rewrite.nodes.append(node)
        probe(node.output)
    del graph.output[:]
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in (*outputs, *whole))
    rewrite.finish()
    return probed, names


def _target_weights(mask: Labels, padded_hw: tuple[int, ...]) -> Floats:
    """Each target's pixels sum to one."""
    _, targets, stats, _ = cv2.connectedComponentsWithStats(mask)
    shares = 1 / np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
    shares[0] = 0
    weights = np.zeros(padded_hw, np.float32)
    weights[: mask.shape[0], : mask.shape[1]] = shares.astype(np.float32)[np.asarray(targets, np.int32)]
    return weights


def _add(spread: Spread, tensor: Floats, weights: dict[tuple[int, ...], Floats], full_hw: tuple[int, ...]) -> None:
    size_hw = tensor.shape[-2:]
    if size_hw not in weights:
        weights[size_hw] = np.asarray(cv2.resize(weights[full_hw], size_hw[::-1], interpolation=cv2.INTER_AREA))
    channels = tensor.reshape(-1, size_hw[0] * size_hw[1])
    peaks = _count(channels.view(np.uint32), weights[size_hw].ravel(), spread.everywhere, spread.on_targets)
    spread.channel_peaks = np.maximum(spread.channel_peaks, peaks.view(np.float32))
    spread.channel_sums = spread.channel_sums + channels.sum(axis=1)
    spread.places += channels.shape[1]


@numba.njit(cache=True, nogil=True)
def _count(bits: Array, weights: Floats, everywhere: Array, on_targets: Array) -> Array:
    """Add to both histograms, and give the bits of each channel's peak."""
    # Half the values after a ReLU are zero: taking turns between tables keeps one bin from stalling the loop.
    tables = np.zeros((4, _BINS), np.uint32)
    targets, peaks = np.flatnonzero(weights), np.zeros(len(bits), np.uint32)
    for index, channel in enumerate(bits):
        peak = 0
        for place in range(len(channel)):
            magnitude = int(channel[place] & 0x7FFFFFFF)
            tables[place & 3, magnitude >> 16] += 1
            peak = max(peak, magnitude)
        peaks[index] = peak
        for target in targets:
            on_targets[(channel[target] >> 16) & 0x7FFF] += weights[target]
    for table in tables:
        for index in range(_BINS):
            everywhere[index] += table[index]
    return peaks
