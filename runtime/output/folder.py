"""One camera's routine output in one folder: frames.jsonl, masks, the overlay, the recording and the summary."""

import errno
from contextlib import ExitStack
from math import inf
from pathlib import Path

import cv2
import msgspec

from ...common.files import write_atomically
from ...common.ownership import OwnFiles
from ..arrays import Array
from ..capture import Recorder, Source
from ..result import Result
from ..settings import Settings
from .masks import encode_mask
from .overlay import draw_overlay, encode_jpeg
from .records import Summary, frame_record
from .run_files import FRAMES_NAME, MASKS, OVERLAYS, SUMMARY_NAME, VIDEO, clear_earlier_run

__all__ = ["FRAMES_NAME", "SUMMARY_NAME", "FolderWriter"]

_LIVE_VIDEO = "overlay.mkv"  # unlike MP4, it plays up to where the power failed
_LIVE_VIDEO_FPS = 5.0


class FolderWriter:
    def __init__(self, folder: Path, settings: Settings, source: Source) -> None:
        self.folder = folder
        self._settings, self._source = settings, source
        self._video: cv2.VideoWriter | None = None
        self._video_wh = (0, 0)
        self._video_due_s = -inf
        # A live run's folder is new and is never written again, so its files need no list.
        self._own = None if source.mode.durable else OwnFiles("run", folder)
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            if self._own:
                clear_earlier_run(folder, self._own)
                opened.enter_context(self._own.writing(folder / FRAMES_NAME))
            if settings.masks:
                (folder / MASKS).mkdir(exist_ok=True)
            self._lines = opened.enter_context((folder / FRAMES_NAME).open("wb"))
            self._recorder: Recorder | None = None
            if settings.record:
                self._recorder = opened.enter_context(Recorder(folder / "recording", source.mode))
            self._opened = opened.pop_all()

    @property
    def fault(self) -> str | None:
        return self._recorder.fault if self._recorder else None

    def write(self, result: Result) -> None:
        frame = result.frame
        self._lines.write(msgspec.json.encode(frame_record(result)) + b"\n")
        self._lines.flush()
        if self._recorder:
            self._recorder.write(frame, msgspec.to_builtins(result.view.position))
        if self._settings.masks:
            self._add_picture(self.folder / MASKS / f"{frame.index:06d}.png", encode_mask(result.mask))
        if self._settings.no_overlay:
            return
        if frame.still:
            (self.folder / OVERLAYS).mkdir(exist_ok=True)
            name = f"{frame.index:06d}-{Path(frame.file or '').stem[:50]}.jpg"
            self._add_picture(self.folder / OVERLAYS / name, encode_jpeg(draw_overlay(result)))
        elif not self._source.mode.durable or frame.time_s >= self._video_due_s:
            self._video_due_s = max(self._video_due_s + 1 / _LIVE_VIDEO_FPS, frame.time_s)
            self._add_to_video(draw_overlay(result, min_width=320))

    def close(self, summary: Summary) -> None:
        self._opened.close()
        write = self._own.write if self._own else write_atomically
        write(self.folder / SUMMARY_NAME, msgspec.json.format(msgspec.json.encode(summary)) + b"\n")

    def _add_picture(self, path: Path, content: bytes) -> None:
        if self._own:
            self._own.write(path, content, sync=False)
        else:
            path.write_bytes(content)

    def _add_to_video(self, picture: Array) -> None:
        size_wh = picture.shape[1], picture.shape[0]
        if self._video is None:
            live = self._source.mode.durable
            fps = _LIVE_VIDEO_FPS if live else min(max(round(self._source.fps or 10, 2), 1), 240)
            path = (self.folder / (_LIVE_VIDEO if live else VIDEO)).absolute()
            if self._own:
                self._opened.enter_context(self._own.writing(path))
            self._video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, size_wh)
            self._video_wh = size_wh
            self._opened.callback(self._video.release)
            if not self._video.isOpened():
                raise OSError(errno.EIO, f"OpenCV cannot write {path.name}; --no-overlay leaves it out")
        self._video.write(picture if size_wh == self._video_wh else cv2.resize(picture, self._video_wh))
