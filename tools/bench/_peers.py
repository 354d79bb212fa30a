"""What a user would assemble today. The networks are untrained, which costs them no more time."""

import importlib
import io
import os
import tempfile
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import onnxruntime

from ...engines.cpu import open_session
from ...runtime.arrays import Array

Peer = Callable[[], object]
_CLASSES = 3


def bare(graph: bytes, image: Array, threads: int) -> Peer:
    return partial(_network(graph, threads), image)


def bare_deeplab(counts: Array, threads: int) -> Peer:
    return bare(_deeplab_graph(), _as_input(_as_colour(counts)), threads)


def deeplab_with_slic_vote(counts: Array, threads: int) -> Peer:
    network, slic = _network(_deeplab_graph(), threads), importlib.import_module("fast_slic.avx2").SlicAvx2

    def segment() -> Array:
        picture = _as_colour(counts)
        mask = network(_as_input(picture)).argmax(0)
        labels = slic(num_components=1600, num_threads=threads).iterate(picture).astype(np.intp)
        votes = np.bincount((labels * _CLASSES + mask).ravel(), minlength=(labels.max() + 1) * _CLASSES)
        return np.asarray(votes.reshape(-1, _CLASSES).argmax(1)[labels])

    return segment


def ultralytics_nano(counts: Array, threads: int) -> Peer:
    """Untrained, it finds nothing, and so is spared the making of masks."""
    model, torch = _yolo(), importlib.import_module("torch")

    def predict() -> object:
        torch.set_num_threads(threads)  # a first call, and any export, sets a number of its own
        return model.predict(_as_colour(counts), device="cpu", verbose=False)

    predict()
    return predict


def ultralytics_nano_int8(counts: Array, threads: int) -> Peer:
    """Its network alone, through ONNX Runtime's quantiser. Only its speed is looked at."""
    quantization = importlib.import_module("onnxruntime.quantization")
    image = _as_input(_as_colour(counts))
    frames = SimpleNamespace(get_next=partial(next, iter([{"images": image}]), None))
    with tempfile.TemporaryDirectory() as folder:
        model, int8 = _yolo(), Path(folder, "int8.onnx")
        model.model.pt_path = str(Path(folder, "yolo.pt"))  # the export is written beside it
        exported = model.export(format="onnx", imgsz=counts.shape, simplify=False)
        unsigned = quantization.QuantType.QUInt8
        # Without this step, shared biases stay in float, and so do their convolutions.
        quantization.quant_pre_process(exported, folded := Path(folder, "folded.onnx"), skip_symbolic_shape=True)
        quantization.quantize_static(folded, int8, frames, per_channel=True, activation_type=unsigned)
        return bare(int8.read_bytes(), image, threads)


def _yolo() -> Any:
    with tempfile.TemporaryDirectory() as settings:
        # By default it reports its use over the network, and installs packages.
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=settings)
        return importlib.import_module("ultralytics").YOLO("yolo26n-seg.yaml")


def _as_colour(counts: Array) -> Array:
    grey = cv2.normalize(counts, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


def _as_input(picture: Array) -> Array:
    return np.asarray(cv2.dnn.blobFromImage(picture, 1 / 255))


def _network(graph: bytes, threads: int) -> Callable[[Array], Array]:
    options = onnxruntime.SessionOptions()  # with ONNX Runtime's own defaults
    options.intra_op_num_threads = threads
    session = open_session(graph, options)
    name = session.get_inputs()[0].name
    return lambda image: np.asarray(session.run(None, {name: image})[0][0])


@cache
def _deeplab_graph() -> bytes:
    zoo, torch = map(importlib.import_module, ("segmentation_models_pytorch", "torch"))
    network, graph = zoo.DeepLabV3Plus("mobilenet_v2", encoder_weights=None, classes=_CLASSES).eval(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network, (torch.zeros(1, 3, 512, 640),), graph, input_names=["image"], dynamo=False)
    return graph.getvalue()
