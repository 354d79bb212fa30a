"""What a conversion found, as JSON and as text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import msgspec

from .calibrator import Layer, Record
from .gate import MAX_LOSS_POINTS, MAX_SMALL_SHARE_LOST, Verdict
from .settings import Precision

_WORTHWHILE_SPEED_UP = 1.05
_LAYERS_NAMED = 3


class Share(msgspec.Struct, frozen=True):
    layers: int
    multiply_adds: float  # as a fraction of all


class Report(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    model: str
    out: str
    precision: Precision
    size_wh: tuple[int, int]
    converted: bool  # if not, the gate's reference is the graph as it was given
    refusal: str | None = None
    judged: Literal["engine", "graph"] | None = None  # on the GPU, or emulated on the CPU
    gate: Verdict | None = None
    left_in_fp16: list[str] = []  # by the gate
    shares: dict[str, Share] = {}
    shares_by_tensorrt: dict[str, Share] | None = None  # from its log, where that tells
    model_bytes: int
    out_bytes: int | None = None
    toolchain: str | None = None
    engine_reused: bool = False
    latency_ms: dict[Precision, float] = {}
    recommended: Precision | None = None
    preview: str | None = None
    graph: Record

    def set_latencies(self, latency_ms: dict[Precision, float]) -> None:
        self.latency_ms = latency_ms
        if {"int8", "fp16"} <= latency_ms.keys():
            self.recommended = "int8" if latency_ms["fp16"] > _WORTHWHILE_SPEED_UP * latency_ms["int8"] else "fp16"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if frames := self.graph.frames:
            method = f", ranges by {self.graph.ranges}" if self.graph.ranges else ""
            yield f"Calibration  {frames} frames, {self.graph.frames_with_targets} with targets{method}"
        yield f"Layers       {_shares_text(self.shares)}"
        if self.shares_by_tensorrt:
            yield f"  as built   {_shares_text(self.shares_by_tensorrt)}, by TensorRT's log"
        if self.left_in_fp16:
            more = f" and {len(self.left_in_fp16) - _LAYERS_NAMED} more" if self.left_in_fp16[_LAYERS_NAMED:] else ""
            yield f"  repaired   by leaving in FP16: {', '.join(self.left_in_fp16[:_LAYERS_NAMED])}{more}"
        yield from self._gate_lines()
        if self.latency_ms:
            yield "Latency      " + ", ".join(f"{name.upper()} {ms:.2f} ms" for name, ms in self.latency_ms.items())
        if self.recommended == "fp16":
            yield "             FP16 is as fast as INT8 here, and closer to the float model: use --precision fp16."
        if self.preview:
            yield f"Preview      {self.preview}: check that the colours are on the targets"
        if self.out_bytes:
            built = f" for {self.size_wh[0]}x{self.size_wh[1]}, {self.toolchain}" if self.toolchain else ""
            sizes = f"{self.out_bytes / 1e6:.2f} MB from {self.model_bytes / 1e6:.2f} MB"
            cached = ", reused from the cache" if self.engine_reused else ""
            yield f"Wrote        {self.out}: {self.precision.upper()}{built}, {sizes}{cached}"

    def _gate_lines(self) -> Iterator[str]:
        if not self.gate:
            yield f"Gate         {'passed when the graph was made' if self.graph.passed_gate else 'not run'}"
            return
        subject = "the engine on the GPU" if self.judged == "engine" else "the graph on the CPU, not an engine,"
        against = "labels" if self.gate.against_labels else "the float model" if self.converted else "its graph"
        outcome = "refused" if self.refusal else "passed"
        yield f"Gate         {outcome}: {subject} against {against}, {self.gate.frames} frames"
        width = max(10, *map(len, self.gate.classes))
        yield f"  {'class':{width}} float IoU     IoU    loss  same mask  small targets kept"
        for name, row in self.gate.classes.items():
            figures = "unmeasured"
            if row.loss is not None:
                figures = f"{row.float_iou:9.2f} {row.iou:7.2f} {row.loss:7.2f} {row.agreement:10.2f}"
                figures += f"  {row.small_targets_kept} of {row.small_targets}" if row.small_targets else "  none seen"
            yield f"  {name:{width}} {figures}{'' if row.gated else '  (not gated)'}"


def shares(layers: Iterable[Layer], built_as: Mapping[str, str] | None = None) -> dict[str, Share]:
    """By the graph's precisions, or else by those that the layers were built in."""
    counts: Counter[str] = Counter()
    work: Counter[str] = Counter()
    for layer in layers:
        precision = layer.precision if built_as is None else built_as.get(layer.name, "unlogged")
        counts[precision] += 1
        work[precision] += layer.multiply_adds
    return {precision: Share(counts[precision], count / work.total()) for precision, count in work.most_common()}


def _shares_text(by_precision: dict[str, Share]) -> str:
    parts = (f"{share.layers} {name.upper()} ({share.multiply_adds:.1%})" for name, share in by_precision.items())
    return ", ".join(parts) + " of the multiply-adds" if by_precision else "no convolutions"


def refusal(verdict: Verdict, precision: Precision) -> str | None:
    """Why the gate refuses, and what to do about it."""
    if verdict.unmeasured:
        return (
            f"The float model finds no {' or '.join(verdict.unmeasured)} in the gate's {verdict.frames} frames, so the "
            "loss is unmeasured. Give frames that show it, or leave it out with --gate-classes."
        )
    if verdict.passed:
        return None
    remedy = (
        "Use --precision fp16." if precision == "int8" else "Calibrate on more varied frames, or use --precision fp32."
    )
    if precision == "fp32":
        remedy = "Run thermwatch doctor."
    if verdict.non_finite_frames:
        return f"{precision.upper()} gives NaN or infinity on {verdict.non_finite_frames} frames. {remedy}"
    name, worst = max(verdict.classes.items(), key=lambda item: item[1].excess)
    return (
        f"{precision.upper()} costs {name} {worst.loss:.2f} IoU points (limit {MAX_LOSS_POINTS}) and "
        f"{worst.small_targets - worst.small_targets_kept} of {worst.small_targets} small targets "
        f"(limit {MAX_SMALL_SHARE_LOST:.0%}). {remedy}"
    )
