"""Video of the seconds around an alarm or a warning, as part of its evidence."""

import errno
import shutil
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

import cv2
import numpy as np

from ...common.files import sync_folder
from ..mode import Mode
from ..result import Result
from ..threads import Worker
from .overlay import draw_overlay, encode_jpeg
from .storage import Storage

CLIP_NAME = "clip.webm"
BEFORE_S = AFTER_S = 10.0
_UNFINISHED_NAME = "clip.mkv"
_FPS = 4  # the encoder takes a fortieth of a second for each
_MIN_WIDTH, _MAX_SIDE = 320, 960
_BACKLOG = 4  # clips that wait for one camera's encoder


class _Picture(NamedTuple):
    tick: int  # in the clip's frames, on the camera's clock
    jpeg: bytes


@dataclass(eq=False)
class _Clip:
    """Alerts that follow each other closely share one, so that a burst of them costs no more than two do."""

    raised_s: float
    ends_s: float
    folders: list[tuple[str, threading.Event]]  # each with the sign that its other evidence is written
    pictures: SimpleQueue[_Picture | None] = field(default_factory=SimpleQueue)


@dataclass
class _Reel:
    """One camera's last seconds, and its clips that are not yet over."""

    past: deque[_Picture] = field(default_factory=lambda: deque(maxlen=round(BEFORE_S * _FPS) + 2))
    clips: list[_Clip] = field(default_factory=list)
    encoder: Worker | None = None


class Clips:
    """A clip is encoded while it happens, on a thread for each camera. A live camera never waits for it."""

    def __init__(self, storage: Storage, mode: Mode) -> None:
        self._storage, self._mode = storage, mode
        self._reels: defaultdict[str, _Reel] = defaultdict(_Reel)
        self._lock = threading.Lock()

    def see(self, result: Result) -> None:
        reel, time_s = self._reels[result.camera], result.frame.time_s
        tick = _tick(time_s)
        if result.frame.still or (reel.past and reel.past[-1].tick == tick):
            return
        picture = _Picture(tick, _draw(result))
        with self._lock:
            reel.past.append(picture)
            for clip in reel.clips.copy():
                if tick <= _tick(clip.ends_s):
                    clip.pictures.put(picture)
                if tick >= _tick(clip.ends_s):
                    self._end(reel, clip)

    def keep(self, result: Result, folder: str, saved: threading.Event) -> None:
        """Add a clip to the evidence in `folder`, once that is `saved`."""
        reel, time_s = self._reels[result.camera], result.frame.time_s
        if result.frame.still:
            return
        self.see(result)
        clip = _Clip(time_s, time_s + AFTER_S, [(folder, saved)])
        with self._lock:
            if reel.clips and time_s < reel.clips[-1].raised_s + AFTER_S:
                reel.clips[-1].folders += clip.folders
                reel.clips[-1].ends_s = clip.ends_s
                return
            for picture in reel.past:
                if picture.tick >= _tick(time_s - BEFORE_S):
                    clip.pictures.put(picture)
            reel.clips.append(clip)
            reel.encoder = encoder = reel.encoder or Worker("clip", _BACKLOG)
        if not encoder.submit(partial(self._write, reel, clip), wait=self._mode.waits):
            self._storage.evidence_dropped.note("the computer is too slow for a clip")
            with self._lock:
                self._end(reel, clip)

    def end_all(self) -> None:
        with self._lock:
            for reel in list(self._reels.values()):
                for clip in reel.clips.copy():
                    self._end(reel, clip)

    def close(self, timeout_s: float | None) -> None:
        started_s = time.monotonic()
        for reel in list(self._reels.values()):
            if reel.encoder:
                reel.encoder.close(timeout_s and max(0.0, started_s + timeout_s - time.monotonic()))

    def _end(self, reel: _Reel, clip: _Clip) -> None:
        if clip in reel.clips:
            reel.clips.remove(clip)
            clip.pictures.put(None)

    def _arriving(self, clip: _Clip) -> Iterator[_Picture]:
        while True:
            try:
                picture = clip.pictures.get(timeout=1)
            except Empty:
                if self._mode.wall_clock and time.monotonic() > clip.ends_s:
                    return  # the camera is lost
                continue
            if picture is None:
                return
            yield picture

    def _write(self, reel: _Reel, clip: _Clip) -> None:
        root, (first, saved) = self._storage.root, clip.folders[0]
        video = root / first / _UNFINISHED_NAME
        try:
            try:
                saved.wait()
                _encode(self._arriving(clip), video)
            finally:
                with self._lock:
                    self._end(reel, clip)
            for name, saved in reversed(clip.folders):
                saved.wait()
                self._publish(video, root / name)
                self._storage.grew(name)
        except (OSError, cv2.error) as error:
            self._storage.evidence_dropped.note(f"no clip: {getattr(error, 'strerror', None) or error}")

    def _publish(self, video: Path, folder: Path) -> None:
        """A clip gets its name only when it is whole."""
        own = folder / _UNFINISHED_NAME
        if own != video:
            shutil.copyfile(video, own)
        if self._mode.durable:
            sync_folder(own)
        own.replace(folder / CLIP_NAME)


def _tick(time_s: float) -> int:
    return int(time_s * _FPS + 1e-6)


def _draw(result: Result) -> bytes:
    picture = draw_overlay(result, min_width=_MIN_WIDTH)
    if (scale := _MAX_SIDE / max(picture.shape)) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return encode_jpeg(picture)


def _encode(pictures: Iterable[_Picture], path: Path) -> None:
    """As VP8 in WebM. A picture stays until the next is due, so that the clip keeps time whatever the frame rate."""
    decoded = (
        (tick, np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))) for tick, jpeg in pictures
    )
    first = next(decoded)
    next_tick, shown = first
    size_wh = shown.shape[1], shown.shape[0]
    video = cv2.VideoWriter(str(path.absolute()), cv2.VideoWriter.fourcc(*"VP80"), _FPS, size_wh)
    if not video.isOpened():
        raise OSError(errno.EIO, "OpenCV cannot write VP8 video there")
    try:
        for tick, picture in chain([first], decoded):
            for _ in range(tick - next_tick):
                video.write(shown)
            next_tick, shown = tick + 1, cv2.resize(picture, size_wh)
            video.write(shown)
    finally:
        video.release()
    # WebM is Matroska under another name. Asked for it directly, OpenCV prints a false error every time.
    with path.open("r+b") as file:
        header = file.read(64).replace(b"matroska", b"webm\0\0\0\0")
        file.seek(0)
        file.write(header)
