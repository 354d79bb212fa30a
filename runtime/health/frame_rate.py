"""Whether a live camera's frames keep coming out of the chain, and fast enough."""

from collections import deque
from collections.abc import Iterable

from ..targets import Observation

HUNG_AFTER_S = 5.0
RATE_WINDOW_S = 10.0
_SLOW_START_S = 30.0
_LONGEST_START_S = 20 * 60.0  # the first frame on a GPU may have to wait for an engine to be built
_ENGINE_RETRY_S = 60.0
_LOWEST_FPS = 2.0


class FrameRateMonitor:
    """Looked at from outside the chain, so that it still speaks when the chain cannot."""

    def __init__(self, now: float, min_fps: float | None) -> None:
        self.fps: float | None = None
        self.needs_restart = False
        self._min_fps = min_fps
        self._best_fps = 0.0
        self._frames = 0
        self._owed_since_s = self._engine_well_s = now
        self._counts: deque[tuple[float, int]] = deque()

    def observe(
        self, now: float, frames: int, camera_fault: str | None, engine_failed: bool, busy: Iterable[str]
    ) -> list[Observation]:
        """`frames` is how many results there have been in all; `busy` names the stages at work."""
        stages = ", ".join(sorted(busy))
        # An absent camera explains a lack of results, unless a stage is still holding a frame.
        if frames != self._frames or (camera_fault and not stages):
            self._frames, self._owed_since_s = frames, now
        if camera_fault or not engine_failed:
            self._engine_well_s = now
        owed_s = now - self._owed_since_s
        hung = owed_s > (HUNG_AFTER_S if frames else _SLOW_START_S)
        # Only a new process cures a hang, or a GPU context that has gone bad.
        stuck = hung if frames else owed_s > _LONGEST_START_S
        self.needs_restart = stuck or now - self._engine_well_s > _ENGINE_RETRY_S

        where = f"in {stages or 'capture'}" if frames else "still starting"
        observations = [
            Observation("camera_lost", camera_fault is not None, detail=camera_fault or ""),
            Observation("stage_hung", hung, detail=where),
        ]
        if camera_fault or hung or not frames:
            self._counts.clear()
            self.fps = None
            return observations
        return observations + self._rate(now, frames)

    def _rate(self, now: float, frames: int) -> list[Observation]:
        counts = self._counts
        counts.append((now, frames))
        while len(counts) > 1 and now - counts[1][0] >= RATE_WINDOW_S:
            counts.popleft()
        since_s, frames_then = counts[0]
        if now > since_s:
            self.fps = (frames - frames_then) / (now - since_s)
        # A pause that is about to be reported as a loss or a hang is not a low rate as well.
        if self.fps is None or now - since_s < RATE_WINDOW_S or now - self._owed_since_s > 1:
            return []
        self._best_fps = max(self._best_fps, self.fps)
        needed = max(self._best_fps / 2, _LOWEST_FPS) if self._min_fps is None else self._min_fps
        return [Observation("frame_rate_low", self.fps < needed, detail=f"{self.fps:.1f} fps, below {needed:.1f}")]
