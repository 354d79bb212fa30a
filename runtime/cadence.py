"""How often a camera's frames come, so that a time limit still spans some frames at any rate."""

from math import inf

_SPARSE_S = 2.2
_SPANNED_FRAMES = 3.5


class Cadence:
    def __init__(self) -> None:
        self.interval_s = 0.0  # the shorter of the last two, so that one gap is not taken for a slow camera
        self.sparse = False  # two steps running were so long that no finding can wait for a second frame
        self._time_s, self._step_s = -inf, inf

    def tick(self, time_s: float) -> None:
        step_s, self._time_s = time_s - self._time_s, time_s
        if 0 < step_s < inf:
            self.interval_s = min(step_s, self._step_s)
            self.sparse, self._step_s = self.slow and self._step_s < inf, step_s

    @property
    def slow(self) -> bool:
        """Like `sparse`, but the first step alone will do, although it may be only a slow start."""
        return self.interval_s > _SPARSE_S

    def span(self, seconds: float) -> float:
        """That time, or a few frames if they take longer."""
        return max(seconds, _SPANNED_FRAMES * self.interval_s)
