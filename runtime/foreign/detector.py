"""A foreign network as the pipeline's detector."""

import logging
from collections.abc import Mapping
from pathlib import Path
from time import perf_counter

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from ...engines.classes import ClassSettings
from ...engines.manifest import Engine, is_engine
from ...engines.model_info import METADATA_KEY, ModelInfo
from ...engines.yolo import adopt_yolo, is_yolo
from ..arrays import Floats
from ..detection import Detections, find_targets, paint_targets
from ..frame import Frame
from ..refinement import refine_scores
from ..segmentation.choice import use_gpu
from .backends import Backend, CpuBackend, GpuBackend
from .fitting import Fitting, as_picture
from .instances import find_instances

log = logging.getLogger(__name__)


class ForeignDetector:
    """The network runs on either back end. Its outputs are mapped to source pixels and refined on the CPU."""

    def __init__(self, backend: Backend, refine: bool, overrides: Mapping[str, ClassSettings]) -> None:
        self._backend, self._refine = backend, refine
        self.info, self.backend, self.close = backend.info, backend.name, backend.close
        self.classes = self.info.class_table(overrides)
        self._seen: tuple[object, ...] = ()

    def detect(self, frame: Frame, image: Floats) -> Detections:
        """`image` is the whole frame as `prepare` scales it, on which outlines are refined."""
        started_s, counts, info = perf_counter(), frame.counts, self.info
        fitting = Fitting.of(info, counts.shape[1], counts.shape[0])
        self._warn_once(frame, fitting)
        is_prepared = counts.dtype != np.uint8 and fitting.own.counts in (None, "thermwatch")
        fitted = fitting.network_input(image if is_prepared else as_picture(counts, fitting.own.counts))
        fitted_s = perf_counter()
        outputs = self._backend.outputs(fitted)
        inferred_s = perf_counter()
        if info.boxes:
            targets = find_instances(outputs, fitting, info, self.classes, image if self._refine else None)
            mask = paint_targets(reversed(targets), info, counts.shape)
        else:
            scores = fitting.at_frame_size(outputs[0][0])
            mask, confidence = refine_scores(image, scores, logits=info.output == "logits", refine=self._refine)
            targets = find_targets(mask, confidence, info, classes=self.classes)
        stage_s = {"fit": fitted_s - started_s, "network": inferred_s - fitted_s, "detect": perf_counter() - inferred_s}
        return Detections(targets, mask, {stage: 1000 * seconds for stage, seconds in stage_s.items()})

    def _warn_once(self, frame: Frame, fitting: Fitting) -> None:
        if self._seen == (kind := (frame.counts.dtype, fitting.frame_wh)):
            return
        if frame.counts.dtype != np.uint8 and fitting.own.counts is None and self._seen[:1] != kind[:1]:
            log.warning(
                "The model does not say how frames deeper than 8 bits became its pictures, so thermwatch's own "
                "stretch is used. To state it, convert the model with build-engine --counts."
            )
        if fitting.own.fit == "pad" and fitting.window[2:] != fitting.frame_wh:
            log.warning("Frames are reduced to fit the engine. Rebuild it with --size %dx%d.", *fitting.frame_wh)
        self._seen = kind


def open_foreign(
    model: Path | None,
    backend: str = "auto",
    threads: int | None = None,
    refine: bool = True,
    overrides: Mapping[str, ClassSettings] = {},
) -> ForeignDetector | None:
    """An Ultralytics export, or what build-engine made of anyone's model. None for a file that is neither."""
    if model is None or (is_engine(model) and backend == "cpu"):
        return None
    if is_engine(model):
        engine = Engine.load(model)
        if not engine.manifest.info.input or not use_gpu("tensorrt"):
            return None
        return ForeignDetector(GpuBackend(engine, engine.manifest.info), refine, overrides)
    try:
        graph = onnx.load_model_from_string(model.read_bytes())
    except DecodeError:
        return None
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    if is_yolo(metadata):
        info = adopt_yolo(graph, str(model))
    elif METADATA_KEY not in metadata or not (info := ModelInfo.from_metadata(metadata, model)).input:
        return None
    content = graph.SerializeToString()
    opened = GpuBackend(content, info) if use_gpu(backend) else CpuBackend(content, model, threads)
    return ForeignDetector(opened, refine, overrides)
