"""The one door to the temperature checks."""

from collections.abc import Callable, Sequence

import numpy as np

from ..frame import ZERO_CELSIUS_K, Frame, Radiometry
from ..targets import Observation, Target
from ..tracking import UNKNOWN, Horizon, Motion
from .fire import FireDetector
from .hulls import HullMonitor, zone_observations
from .rising import RiseDetector
from .settings import AnomalySettings


class TemperatureJudge:
    """Takes one camera's frames in order. `new_id` numbers a hot place that belongs to no target."""

    def __init__(self, settings: AnomalySettings, new_id: Callable[[], int]) -> None:
        self._hulls = HullMonitor(settings)
        self._fires = FireDetector(settings, new_id)
        self._rises = RiseDetector(settings.rising_k)
        self.health: list[Observation] = []  # whether the checks could work on the latest frame

    def warm_up(self) -> None:
        """Load now what the first hull would otherwise have to wait for."""
        self._hulls.warm_up()

    def update(
        self, frame: Frame, targets: Sequence[Target], motion: Motion = UNKNOWN, horizon: Horizon | None = None
    ) -> tuple[list[Target], list[Observation]]:
        """The tracked targets with their temperatures and verdicts, and this frame's evidence for alerts."""
        radiometry = frame.radiometry
        if radiometry is None:
            return list(targets), []
        if not frame.ffc:
            self._hulls.look(frame, radiometry, targets)
        judged = [self._hulls.annotate(target, _max_c(frame, radiometry, target)) for target in targets]
        if frame.ffc:
            return judged, []
        observations = [observation for target in judged for observation in zone_observations(target)]
        observations += self._fires.update(frame, radiometry, targets) + self._rises.update(frame, radiometry, targets)
        return judged, observations


def _max_c(frame: Frame, radiometry: Radiometry, target: Target) -> float:
    hottest = frame.counts[target.box.slices][target.mask].max()
    return float(radiometry.kelvin(np.array([hottest]))[0]) - ZERO_CELSIUS_K
