"""What every kind of input looks like to the rest of the chain."""

import threading
from collections.abc import Generator, Iterable, Iterator

from ..frame import Frame
from ..mode import FILE, LIVE, Mode


class Source:
    """Frames in order, to be iterated once. Leaving its `with` block releases the file or camera."""

    mode: Mode = FILE

    def __init__(
        self,
        frames: Iterable[Frame],
        *,
        name: str,
        kind: str = "frames",
        frame_count: int | None = None,
        fps: float | None = None,
    ) -> None:
        self.name = name  # safe to show: a stream's password is left out
        self.kind = kind
        self.frame_count = frame_count  # as promised; a damaged file gives fewer
        self.fps = fps
        self.dropped = 0
        self._frames = frames
        self._stopped = threading.Event()

    @property
    def live(self) -> bool:
        return self.mode is LIVE

    @property
    def fault(self) -> str | None:
        """Why a live source gives no frames just now. Any thread may ask."""
        return None

    def stop(self) -> None:
        """End the iteration, from any thread."""
        self._stopped.set()

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._frames:
            if self._stopped.is_set():
                return
            yield frame

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        # A generator that another thread is inside cannot be closed; it ends at its next frame.
        if isinstance(self._frames, Generator) and not getattr(self._frames, "gi_running", False):
            self._frames.close()
