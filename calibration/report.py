"""What a conversion found, as JSON and as text."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import msgspec

from ..engines.model_info import OwnInput
from ..engines.plan import PlanSize
from .calibrator import Layer, Record
from .gate import MAX_SCENE_CHANGE, Verdict
from .settings import Precision

_WORTHWHILE_SPEED_UP = 1.05
_WORTHWHILE_SHARE = 0.5  # of the work; with less in INT8, the changes of format cost about what it saves
_MOST_NAMED = 3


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
    input: OwnInput | None = None  # of a foreign model
    simulated_frames: int = 0  # added, half of them to the gate, for these classes, which the given frames lack
    simulated_classes: list[str] = []
    refusal: str | None = None
    judged: Literal["engine", "graph"] | None = None  # on the GPU, or emulated on the CPU
    gate: Verdict | None = None
    left_in_fp16: list[str] = []  # by the gate
    shares: dict[str, Share] = {}
    shares_by_tensorrt: dict[str, Share] | None = None  # from its log, where that tells
    plans: dict[Precision, PlanSize] = {}  # from the same log, for each precision that was built
    model_bytes: int
    out_bytes: int | None = None
    toolchain: str | None = None
    engine_reused: bool = False
    latency_ms: dict[Precision, float] = {}
    recommended: Precision | None = None
    preview: str | None = None
    graph: Record

    @property
    def int8_share(self) -> float:
        """Of the multiply-adds, as built where TensorRT's log tells."""
        return (self.shares_by_tensorrt or self.shares).get("int8", Share(0, 0.0)).multiply_adds

    def recommend(self) -> None:
        """By the timings if there are any."""
        if {"int8", "fp16"} <= self.latency_ms.keys():
            is_faster = self.latency_ms["fp16"] > _WORTHWHILE_SPEED_UP * self.latency_ms["int8"]
            self.recommended = "int8" if is_faster else "fp16"
        elif self.precision == "int8" and self.int8_share < _WORTHWHILE_SHARE:
            self.recommended = "fp16"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.input:
            yield f"Input        {_input_text(self.input)}"
        if frames := self.graph.frames:
            method = f", ranges by {self.graph.ranges}" if self.graph.ranges else ""
            yield f"Calibration  {frames} frames, {self.graph.frames_with_targets} with targets{method}"
        if self.simulated_frames:
            yield f"  simulated  {self.simulated_frames} frames were added for {_some(self.simulated_classes)}"
        yield f"Layers       {_shares_text(self.shares)}"
        if self.shares_by_tensorrt:
            yield f"  as built   {_shares_text(self.shares_by_tensorrt)}, by TensorRT's log"
        if self.left_in_fp16:
            yield f"  repaired   by leaving in FP16: {_some(self.left_in_fp16)}"
        for name, plan in self.plans.items():
            yield f"Plan         {name.upper()}: {plan.layers} layers, which read and write {plan.megabytes} MB a frame"
        yield from self._gate_lines()
        if self.latency_ms:
            yield "Latency      " + ", ".join(f"{name.upper()} {ms:.2f} ms" for name, ms in self.latency_ms.items())
        if self.preview:
            yield f"Preview      {self.preview}: check that the colours are on the targets"
        if self.out_bytes:
            built = f" for {self.size_wh[0]}x{self.size_wh[1]}, {self.toolchain}" if self.toolchain else ""
            sizes = f"{self.out_bytes / 1e6:.2f} MB from {self.model_bytes / 1e6:.2f} MB"
            cached = ", reused from the cache" if self.engine_reused else ""
            share = f" in {self.int8_share:.1%} of the work" if self.precision == "int8" else ""
            yield f"Wrote        {self.out}: {self.precision.upper()}{share}{built}, {sizes}{cached}{self._advice()}"

    def _advice(self) -> str:
        why = "FP16 is as fast here" if "fp16" in self.latency_ms else "So little INT8 gains nothing"
        return f". {why}: use --precision fp16." if self.recommended == "fp16" else ""

    def _gate_lines(self) -> Iterator[str]:
        if not self.gate:
            yield f"Gate         {'passed when the graph was made' if self.graph.passed_gate else 'not run'}"
            return
        subject = "the engine on the GPU" if self.judged == "engine" else "the graph on the CPU, not an engine,"
        against = "labels" if self.gate.against_labels else "the float model" if self.converted else "its graph"
        outcome = "refused" if self.refusal else "passed"
        yield f"Gate         {outcome}: {subject} against {against}, {self.gate.frames} frames"
        width = max(10, *map(len, self.gate.classes))
        yield f"  {'class':{width}} float IoU     IoU    loss   limit  same mask  small kept  others kept  invented"
        for name, row in self.gate.classes.items():
            figures = "unmeasured"
            if row.loss is not None:
                limit = f"{row.max_loss:.2f}" if row.max_loss else "none"
                figures = f"{row.float_iou:9.2f} {row.iou:7.2f} {row.loss:7.2f} {limit:>7} {row.agreement:10.2f}"
                figures += f"{f'{row.small_targets_kept} of {row.small_targets}':>12}"
                figures += f"{f'{row.other_targets_kept} of {row.other_targets}':>13}{row.invented:10}"
            if row.gated or row.loss is not None:
                yield f"  {name:{width}} {figures}{'' if row.gated else '  (not gated)'}"
        if self.gate.scene_change is not None:
            yield f"  {'scene map':{width}} {self.gate.scene_change:.2%} changed"


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")


def _input_text(own: OwnInput) -> str:
    size = "{}x{}".format(*own.size_wh) if own.size_wh else ""
    fit = {"pad": "at their own size", "stretch": f"stretched to {size}", "letterbox": f"letterboxed to {size}"}
    deeper = {None: "thermwatch's stretch, unless --counts says otherwise", "thermwatch": "thermwatch's stretch"}
    counts = "the span {:g} to {:g}".format(*own.counts) if isinstance(own.counts, tuple) else own.counts
    return f"frames {fit[own.fit]}; 8 bits as they are, and more by {deeper.get(counts, counts)}"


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
    if missing := verdict.unmeasured:
        measured = [name for name, row in verdict.classes.items() if row.gated and name not in missing]
        other_way = f"leave out the rest with --gate-classes {shlex.quote(','.join(measured))}"
        return (
            f"The float model reports nothing of {_some(missing)} in the gate's {verdict.frames} frames, so the "
            f"loss is unmeasured. Give frames that show it, or {other_way if measured else 'check the preview'}."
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
    if worst.excess <= 1:
        changed = f"{verdict.scene_change:.1%} of the scene map (limit {MAX_SCENE_CHANGE:.0%})"
        return f"{precision.upper()} changes {changed}. {remedy}"
    losses = " and ".join(loss for loss, excess in worst.excesses.items() if excess > 1)
    return f"{precision.upper()} costs {name} {losses}. {remedy}"
