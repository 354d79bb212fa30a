"""Gathering the profiles of normal vessels from recordings."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..common.errors import InputError
from ..runtime.anomaly.features import HullSample
from ..runtime.anomaly.profile import measure_hull
from ..runtime.result import Result

_LOOKS_PER_VESSEL = 8  # so that a moored ship counts no more than a passing one
_LOOK_EVERY_S = 1.0
_MIN_LOOKS = 2  # a briefer track is a false target, or a piece of another's


def gather_vessels(results: Iterable[Result], name: str) -> list[list[HullSample]]:
    """Each track of one recording is a vessel, and so is each hull in a still."""
    looks: dict[int, list[HullSample]] = defaultdict(list)
    looked_s: dict[int, float] = {}
    still = False
    for result in results:
        frame, still = result.frame, result.frame.still
        if frame.radiometry is None:
            raise InputError(f"{name} has no temperatures. Give --kelvin-per-count or --camera, or leave it out.")
        for target in result.targets:
            due = frame.time_s - looked_s.get(target.track, -np.inf) >= _LOOK_EVERY_S
            if due and target.has_hull and not frame.ffc:
                strip = measure_hull(frame, frame.radiometry, target)
                if not isinstance(strip, str) and not strip.incomplete:
                    looks[target.track].append(strip.reading)
                    looked_s[target.track] = frame.time_s
    return [
        [readings[index] for index in np.unique(np.linspace(0, len(readings) - 1, _LOOKS_PER_VESSEL).astype(int))]
        for readings in looks.values()
        if still or len(readings) >= _MIN_LOOKS
    ]
