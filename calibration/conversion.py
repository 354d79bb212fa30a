"""The whole of build-engine: choose frames, lower the precision, judge, build, and only then replace the old file."""

import itertools
import logging
import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from onnx import ModelProto
from tqdm import tqdm

from ..common.errors import InputError
from ..common.ownership import OwnFiles
from ..datasets.labelled import open_labelled
from ..engines.builder import Build, build_engine
from ..engines.cuda import find_gpu
from ..engines.gpu import GpuNetwork
from ..engines.manifest import Toolchain, beside
from ..engines.model_info import ModelInfo
from ..engines.network import Network
from ..engines.plan import plan_size
from ..engines.tensorrt_api import logged_precisions
from ..runtime.framing import choose_framing
from . import preview
from .calibrator import Calibrator, float_record, loaded, on_cpu, record_of
from .demo import covering_frames, demo_pictures, lacking_classes
from .examples import Picture, Stored, store
from .gate import Verdict, judge
from .models import metadata, unconvertible_nodes
from .repair import pass_the_gate
from .report import Report, refusal, shares
from .selection import choose, split
from .settings import DEFAULT_SIZE_WH, MAX_FRAMES, BuildSettings, Precision

log = logging.getLogger(__name__)

_BESIDE_AN_ENGINE = ("json", "next.json", "log")
_OUTDATED_BY_SUCCESS = ("preview.png", "refused.preview.png", "refused.report.json")


@dataclass(frozen=True, kw_only=True)
class Job:
    model: ModelProto  # with our metadata
    name: str
    out: Path  # an engine, or the graph alone if it ends in .onnx
    settings: BuildSettings
    pictures: Iterable[Picture] | None = None
    always_preview: bool = False


def convert(job: Job) -> Report:
    """If the report holds a refusal, `job.out` and the files that describe it are as they were."""
    with tempfile.TemporaryDirectory(prefix="thermwatch-") as folder:
        return _Conversion(job, Path(folder)).run()


class _Conversion:
    def __init__(self, job: Job, folder: Path) -> None:
        """Refuses whatever can be refused before the slow part."""
        self._job, self._folder = job, folder
        self._settings = settings = job.settings
        self._info = info = ModelInfo.from_metadata(metadata(job.model), Path(job.name))
        record = record_of(job.model)
        own: Precision = record.precision if record else "fp32"
        self._precision = settings.precision or own
        self._lowers = self._precision != own
        if self._lowers and record:
            raise InputError(f"{job.name} is already {own.upper()}. Make {settings.precision} from the FP32 model.")
        if self._lowers and (faults := unconvertible_nodes(job.model)):
            raise InputError(f"{job.name} cannot be converted: {'; '.join(faults)}.")
        if self._lowers and self._precision == "int8" and job.pictures is None:
            raise InputError(
                "INT8 needs frames like those it will see. Give --calibration a recording, a folder or demo."
            )
        self._gated = info.classes[1:] if settings.gate_classes is None else settings.gate_classes
        if not self._gated or not set(self._gated) <= set(info.classes[1:]):
            raise InputError(f"--gate-classes takes one or more of the model's targets: {', '.join(info.classes[1:])}.")
        self._size_wh = settings.size_wh or info.size_wh
        self._simulated_classes: list[str] = []
        if self._size_wh:
            info.padded_wh(*self._size_wh)
        self._labelled = open_labelled(settings.validation, info.classes).entries if settings.validation else None
        self._toolchain = None if job.out.suffix.lower() == ".onnx" else Toolchain.here()
        self._on_gpu = bool(self._toolchain and find_gpu())
        self._judges = settings.gate and (self._lowers or self._on_gpu)
        if settings.validation and not self._judges:
            self._labelled = None
            log.warning("The gate will not run, so --validation is not used. To score a model, use evaluate.")
        job.out.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(job.out.parent, os.W_OK):
            raise InputError(f"{job.out.parent} cannot be written to. Choose another --out.")
        self._own = OwnFiles("build-engine", job.out.parent)
        endings = ("report.json", *_OUTDATED_BY_SUCCESS, *(_BESIDE_AN_ENGINE if self._toolchain else ()))
        self._own.claim(job.out, *(beside(job.out, ending) for ending in endings))

    def run(self) -> Report:
        job = self._job
        for_ranges, self._for_gate = self._gather()
        simulated: list[Stored] = []
        if self._judges and self._for_gate:
            simulated, self._simulated_classes = self._cover(
                self._for_gate if self._labelled else for_ranges + self._for_gate
            )
            more_for_ranges, more_for_gate = split(simulated) if simulated else ([], [])
            for_ranges, self._for_gate = for_ranges + more_for_ranges, self._for_gate + more_for_gate
        size_wh = self._size_wh or DEFAULT_SIZE_WH
        graph, calibrator, layers, verdict = job.model, None, set[str](), None
        if self._lowers:
            calibrator = Calibrator(job.model, for_ranges, self._settings.ranges if self._precision == "int8" else None)
            layers = calibrator.candidates
            if self._precision == "int8" and not layers:
                raise InputError(f"{job.name} has no convolution that INT8 could speed up. Use --precision fp16.")
            if self._judges:
                layers, verdict = pass_the_gate(calibrator, self._trial, self._for_gate, self._info)
            graph = calibrator.graph(layers, passed_gate=bool(verdict and verdict.passed))

        record = record_of(graph) or float_record(graph, self._info, size_wh)
        report = Report(
            model=job.name,
            out=str(job.out),
            precision=self._precision,
            size_wh=size_wh,
            model_bytes=job.model.ByteSize(),
            converted=self._lowers,
            graph=record,
            input=self._info.input or None,
            simulated_frames=len(simulated),
            simulated_classes=self._simulated_classes,
            shares=shares(record.layers),
            left_in_fp16=sorted(calibrator.candidates - layers) if calibrator and layers else [],
        )
        if verdict:
            report.gate, report.judged, report.refusal = verdict, "graph", refusal(verdict, record.precision)
        if record.precision != self._precision and not report.refusal:
            report.refusal = "INT8 loses too much in every layer, but FP16 passes. Use --precision fp16."

        build = self._build(graph, report) if self._toolchain and not report.refusal else None
        if build and self._on_gpu:
            self._try_on_gpu(build, calibrator if layers else None, report)
        report.recommend()
        self._write(graph, build, self._for_gate or for_ranges, report)
        return report

    def _gather(self) -> tuple[list[Stored], list[Stored]]:
        """The frames that set the ranges, and other ones for the gate."""
        job, pictures = self._job, self._job.pictures
        needs_many = self._lowers or (self._judges and not self._labelled)
        places = self._settings.frames if needs_many else preview.FRAMES
        if pictures is None and (needs_many or job.always_preview):
            log.info("With no --calibration, the frames are simulated scenes.")
            pictures = demo_pictures(places, self._size_wh)
        if pictures is not None and self._toolchain and not self._size_wh:
            pictures = iter(pictures)
            for first in pictures:
                whole = (first[0].shape[1], first[0].shape[0])
                self._size_wh = whole if self._info.input else choose_framing(first[0], "auto", self._info).size_wh
                pictures = itertools.chain([first], pictures)
                break
        if self._toolchain:
            self._size_wh = self._size_wh or DEFAULT_SIZE_WH

        chosen = [] if pictures is None else choose(self._store(pictures, "calibration"), places)
        if pictures is not None and not chosen:
            raise InputError("The calibration source gave no usable frame. Give another.")
        if self._labelled:
            held_out = choose(self._store((entry.load()[:2] for entry in self._labelled), "validation"), MAX_FRAMES)
            digests = {frame.digest for frame in held_out}
            others = [frame for frame in chosen if frame.digest not in digests]
            if others or not chosen:
                return others, held_out
            return split(held_out)  # one folder was given for both
        return split(chosen) if self._judges and self._lowers else (chosen, chosen)

    def _cover(self, frames: list[Stored]) -> tuple[list[Stored], list[str]]:
        network, (height, width) = on_cpu(self._job.model), frames[0].load().reference.mask.shape
        return covering_frames(
            lacking_classes(frames, self._gated, self._info),
            self._info,
            min(self._size_wh or (width, height), self._size_wh or DEFAULT_SIZE_WH),
            lambda picture: store([picture], network, self._info, self._size_wh, self._folder / "simulated"),
        )

    def _store(self, pictures: Iterable[Picture], purpose: str) -> Iterable[Stored]:
        pictures = tqdm(pictures, f"Reading {purpose} frames", unit="frame", leave=False, disable=None)
        return store(pictures, on_cpu(self._job.model), self._info, self._size_wh, self._folder / purpose)

    def _trial(self, network: Network) -> tuple[Verdict, list[float]]:
        examples = loaded(self._for_gate, "Judging")
        if not self._labelled:  # simulated frames bring labels of their own
            examples = (example._replace(labels=None) for example in examples)
        return judge(network, examples, self._info, self._gated)

    def _engine(self, graph: ModelProto, precision: Precision, report: Report) -> Build:
        build = build_engine(graph.SerializeToString(), self._info, report.size_wh, self._settings.workspace_mib)
        if plan := plan_size(build.log):
            report.plans[precision] = plan
        return build

    def _build(self, graph: ModelProto, report: Report) -> Build:
        build = self._engine(graph, self._precision, report)
        report.toolchain, report.engine_reused = str(self._toolchain), build.reused
        if built_as := logged_precisions(build.log):
            report.shares_by_tensorrt = shares(report.graph.layers, built_as)
        return build

    def _try_on_gpu(self, build: Build, int8_calibrator: Calibrator | None, report: Report) -> None:
        with GpuNetwork(build.engine) as network:
            if self._judges:
                report.gate, report.judged = self._trial(network)[0], "engine"
                report.refusal = refusal(report.gate, self._precision)
            latency_ms = {self._precision: network.latency_ms()}
        if int8_calibrator and not report.refusal:
            log.info("Timing FP16 beside it.")
            with GpuNetwork(self._engine(int8_calibrator.graph(), "fp16", report).engine) as network:
                latency_ms["fp16"] = network.latency_ms()
        report.latency_ms = latency_ms

    def _write(self, graph: ModelProto, build: Build | None, frames: list[Stored], report: Report) -> None:
        out, own = self._job.out, self._own
        picture = frames and preview.draw_preview(frames, on_cpu(graph), self._info, report.graph.precision)
        stem = beside(out, "refused") if report.refusal else out
        if not report.refusal:
            if build:
                with own.writing(out, beside(out, "json"), beside(out, "next.json")):
                    build.engine.save(out)
                own.write(beside(out, "log"), build.log.encode())
            else:
                own.write(out, graph.SerializeToString())
            report.out_bytes = out.stat().st_size
            own.remove(beside(out, ending) for ending in _OUTDATED_BY_SUCCESS)
        if picture:
            report.preview = str(beside(stem, "preview.png"))
            own.write(Path(report.preview), picture)
        own.write(beside(stem, "report.json"), msgspec.json.format(msgspec.json.encode(report)) + b"\n")
