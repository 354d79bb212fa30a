"""The network, and the whole chain, beside a bare DeepLabV3+ (MobileNetV2) in ONNX Runtime at 640×512."""

import importlib
import io
import os
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from ...datasets.simulator import passage
from ...engines.cpu import CpuNetwork, open_session
from ...engines.model_info import BUNDLED_MODEL
from ...runtime import Pipeline
from ...runtime.preparation import prepare
from ._scenes import best_ms

_FPS, _FRAMES, _ROUNDS = 10, 60, 3


def run(model: Path | None = None) -> None:
    try:
        peer = _export_peer()
    except ImportError:
        print("Not measured: segmentation_models.pytorch is not installed. `make bench` installs the peers.")
        return
    path = model or BUNDLED_MODEL
    frames = [scene.frame for scene in passage(11, fps=_FPS, seconds=_FRAMES / _FPS)]
    image = prepare(frames[0].counts)
    for threads in sorted({1, min(os.cpu_count() or 1, 4)}):
        options = onnxruntime.SessionOptions()  # the peer keeps ONNX Runtime's own defaults
        options.intra_op_num_threads = threads
        bare = partial(open_session(peer, options).run, None, {"image": np.tile(image, (1, 3, 1, 1))})
        network = partial(CpuNetwork(path.read_bytes(), path, threads), image)
        rounds = []
        with Pipeline(model=model, threads=threads) as pipeline:
            for number in range(_ROUNDS):
                later = [replace(frame, time_s=frame.time_s + number * _FRAMES / _FPS) for frame in frames]
                chain_ms = best_ms(partial(list, map(pipeline.process, later)), 1, time.perf_counter) / _FRAMES
                rounds.append([best_ms(work, 5, time.perf_counter) for work in (bare, network)] + [chain_ms])
        peer_ms, network_ms, chain_ms = np.min(rounds, axis=0)
        print(
            f"{threads} thread(s): DeepLabV3+ {peer_ms:.1f} ms; our network {network_ms:.1f} ms "
            f"({peer_ms / network_ms:.1f} x as fast); frame to alerts {chain_ms:.1f} ms ({peer_ms / chain_ms:.1f} x)"
        )


def _export_peer() -> bytes:
    """Untrained, which costs the same time."""
    zoo, torch = map(importlib.import_module, ("segmentation_models_pytorch", "torch"))
    network, graph = zoo.DeepLabV3Plus("mobilenet_v2", encoder_weights=None, classes=3).eval(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network, (torch.zeros(1, 3, 512, 640),), graph, input_names=["image"], dynamo=False)
    return graph.getvalue()
