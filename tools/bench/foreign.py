"""Other people's models: whether we find what their own frameworks find, whether they convert, and how fast."""

import contextlib
import importlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
import onnxruntime
from platformdirs import user_cache_path

from ...datasets.simulator.passage import Passage
from ...runtime import Frame, Pipeline, load_settings
from ...runtime.arrays import Array, Mask
from ..stopping import StopSignals
from ..watching import watch_sources
from ._runs import COMMAND
from ._trained_peers import (
    SIDE_PX,
    YOLOS,
    full_size_yolo_export,
    in_open_water,
    normalised,
    semantic_export,
    ship_picture,
    ultralytics,
    yolo_export,
)

_SHAPES_WH, _SEEDS = ((160, 128), (384, 288)), range(1000, 1020)
_STATED = ("--scaling", "imagenet", "--output", "logits", "--classes", "background,ship")
_CLIP_FRAMES, _WARM_UP_FRAMES = 60, 10
_SEMANTIC = ("segformer", "unet")


def run() -> None:
    """The first time, it trains the peers for a few minutes."""
    peers = user_cache_path("thermwatch", ensure_exists=True) / "peers"
    peers.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for part in (agreement, conversion, speed):
            part(peers, Path(scratch))
            print()


def agreement(peers: Path, scratch: Path) -> None:
    print("| Model | Its targets | Ours | Largest box error | Lowest mask IoU |\n|---|---|---|---|---|")
    for name in YOLOS:
        path = yolo_export(name, peers)
        model, counts, errors, ious = ultralytics(peers).YOLO(path), [0, 0], [0.0], []
        for picture, found in _results(path):
            theirs = model.predict(np.dstack([picture] * 3), imgsz=SIDE_PX, retina_masks=True, verbose=False)[0]
            ours = sorted((one for one in found.targets if one.class_name != "object"), key=lambda one: -one.score)
            counts = [counts[0] + len(theirs), counts[1] + len(ours)]
            for target, other in zip(ours, theirs, strict=False):
                x, y, w, h = target.box
                errors.append(np.abs(other.boxes.xyxy[0].numpy() - (x, y, x + w, y + h)).max())
                if other.masks:
                    mask = np.zeros(picture.shape, np.bool_)
                    mask[target.box.slices] = target.mask
                    ious.append(_iou(mask, other.masks.data[0].numpy() > 0))
        print(f"| {name} | {counts[0]} | {counts[1]} | {max(errors):.2f} px | {f'{min(ious):.4f}' if ious else ''} |")
    for name in _SEMANTIC:
        network, path = semantic_export(name, peers)
        _quietly("build-engine", path, *_STATED, "--out", scratch / f"{name}.onnx")
        pairs = [(found.mask > 0, _by_torch(network, name, pixels)) for pixels, found in _results(scratch / path.name)]
        counts = [sum(bool(pair[side].any()) for pair in pairs) for side in (1, 0)]
        print(f"| {name} | {counts[0]} frames | {counts[1]} frames | | {min(_iou(*pair) for pair in pairs):.4f} |")


def conversion(peers: Path, scratch: Path) -> None:
    (frames := scratch / "frames").mkdir()
    for seed in range(2000, 2060):
        cv2.imwrite(str(frames / f"{seed}.png"), ship_picture(seed, _SHAPES_WH[0])[0])
    print("| Model | FP16 | INT8 | Work in INT8 |\n|---|---|---|---|")
    for name in (*YOLOS, *_SEMANTIC):
        model = [yolo_export(name, peers)] if name in YOLOS else [semantic_export(name, peers)[1], *_STATED]
        out, cells = scratch / f"{name}.engine", []
        for precision in ("fp16", "int8"):
            code = _quietly("build-engine", *model, "--precision", precision, "--calibration", frames, "--out", out)
            cells.append({0: "passes and builds", 3: "refused"}.get(code, "fails"))
        shares = {} if code else json.loads(Path(f"{out}.report.json").read_bytes())["shares"]
        print(f"| {name} | {' | '.join(cells)} | {shares.get('int8', {}).get('multiply_adds', 0):.1%} |")


def speed(peers: Path, scratch: Path, threads: int = 1) -> None:
    clip, path = scratch / "clip.mp4", full_size_yolo_export(peers)
    video = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 512), False)
    frames = np.array([scene.frame.counts for scene in Passage(3, (SIDE_PX, SIDE_PX), _CLIP_FRAMES / 30).scenes(30)])
    for picture in cv2.normalize(frames, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U):
        video.write(in_open_water(picture))
    video.release()

    def track() -> None:
        seen = 0
        for result in ultralytics(peers).YOLO(path).track(clip, stream=True, verbose=False):
            importlib.import_module("torch").set_num_threads(threads)  # its first call sets a number of its own
            seen += len(result)
        print(f"Ultralytics tracks {seen / _CLIP_FRAMES:.1f} targets a frame.\n")

    def watch() -> None:
        """What `thermwatch run` does once it has read its options."""
        with Path(os.devnull).open("w") as nowhere, contextlib.redirect_stdout(nowhere):
            watch_sources(
                load_settings(source=str(clip), model=str(path), backend="cpu", threads=threads), StopSignals()
            )

    watch()  # so that nothing is compiled or imported while it is timed
    times = {"Ultralytics' track()": _timed(track, threads), "thermwatch run": _timed(watch, threads)}
    print("| Ms a frame | Elapsed | CPU | CPU outside the network | Of that, on its thread |\n|---|---|---|---|---|")
    for name, row in times.items():
        print(f"| {name} | {' | '.join(f'{ms:.1f}' for ms in row)} |")


def _timed(work: Callable[[], object], threads: int) -> Array:
    """From one call of the network to the next, so that no start-up is counted."""
    marks = []

    class Session(onnxruntime.InferenceSession):  # type: ignore[misc]
        def __init__(self, graph: Any, sess_options: Any = None, **others: Any) -> None:
            options = sess_options or onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            super().__init__(graph, options, **others)

        def run(self, *arguments: Any) -> Any:
            started = time.perf_counter(), time.process_time(), time.thread_time()
            outputs = super().run(*arguments)
            marks.append((*started, time.thread_time() - started[2]))
            return outputs

    with mock.patch.object(onnxruntime, "InferenceSession", Session):
        work()
    *clocks, network = 1000 * np.array(marks[_WARM_UP_FRAMES:]).T
    elapsed, cpu, own_thread = np.diff(clocks).mean(axis=1)
    return np.array([elapsed, cpu, cpu - network[:-1].mean(), own_thread - network[:-1].mean()])


def _results(model: Path) -> Iterator[tuple[Array, Any]]:
    with Pipeline(model=model, backend="cpu", no_refine=True) as pipeline:
        for picture in (ship_picture(seed, size_wh)[0] for size_wh in _SHAPES_WH for seed in _SEEDS):
            yield picture, pipeline.process(Frame(picture, still=True))


def _by_torch(network: Any, name: str, picture: Array) -> Mask:
    torch = importlib.import_module("torch")
    given = cv2.resize(picture, (SIDE_PX, SIDE_PX)) if name == "segformer" else picture
    with torch.no_grad():
        scores = network(torch.from_numpy(normalised(given[None])))
    return np.asarray(torch.nn.functional.interpolate(scores, picture.shape, mode="bilinear")[0].argmax(0)) > 0


def _iou(first: Mask, second: Mask) -> float:
    either = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / either if either else 1.0


def _quietly(*arguments: object) -> int:
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, check=False).returncode
