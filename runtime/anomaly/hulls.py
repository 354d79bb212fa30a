"""Judging one hull by its profile: against the model of a normal hull, and against its own past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from ..targets import HullProfile
from . import limits
from .features import SECTIONS, SUSPECT_GUARD, Deviation, HullSample
from .findings import Reading, Sign
from .held_outline import HeldOutline
from .history import History, change_k
from .profile import Strip, measure_hull
from .strong import strong_zones
from .subject import Subject
from .zones import Verdict


class HullCheck:
    def __init__(self, subject: Subject, min_zone_k: float) -> None:
        self.subject = subject
        self.strip: Strip | None = None  # of the latest look
        self.reason: str | None = None  # why that look could not call the hull normal, although it found nothing
        self.profile: HullProfile | None = None
        self._min_zone_k, self._history = min_zone_k, History()
        self._before: HullSample | None = None  # the hull before its present trouble
        self._modelled_s = self._judged_s = -inf
        self._judged_px = inf
        self._held: HeldOutline | None = None
        self._stood_in = False

    def measure(self, mirrored: bool, troubled: bool) -> HullSample | None:
        """Begin a look. Gives the profile if the model must be asked about it."""
        subject = self.subject
        strip = "may be a reflection" if mirrored else self._strip(troubled)
        self.strip, self.reason = (None, strip) if isinstance(strip, str) else (strip, strip.incomplete)
        if self.strip is None or self.reason:
            self.profile = None
            return None
        recent = subject.frame.time_s - self._modelled_s < limits.HULL_MODEL_PERIOD_S
        if recent and self.profile and self._history.unchanged_since(self._modelled_s, self.strip.reading):
            return None
        return self.strip.reading

    def _strip(self, troubled: bool) -> Strip | str:
        frame, radiometry, target = self.subject.frame, self.subject.radiometry, self.subject.target
        strip, held = measure_hull(frame, radiometry, target), self._held
        stood_in, self._stood_in = self._stood_in, False
        if held and frame.time_s - held.time_s <= limits.OUTLINE_HELD_S[troubled]:
            # If the lost part shows no zone at once, it was another boat, a wake or a plume.
            shrunk = target.box.length < (1 - limits.OUTLINE_SHRUNK) * held.target.box.length
            shrunk &= troubled or not stood_in
            if (shrunk or isinstance(strip, str)) and (earlier := held.in_place_of(frame, radiometry, target)):
                self._stood_in = True
                return measure_hull(frame, radiometry, earlier)
        if not isinstance(strip, str):
            self._held = HeldOutline(frame, radiometry, target)
        return strip

    def signs(self, verdict: Verdict | None, troubled: bool) -> list[Sign]:
        """End the look, with the model's verdict if it was asked."""
        strip, now_s = self.strip, self.subject.frame.time_s
        if strip is None:
            return []
        if not troubled:
            self._history.forget_before(now_s - limits.PAST_KEEP_S)
            self._before = self._history.oldest
        if strip.incomplete:
            zones = strong_zones(strip.reading, limits.STRONG_CROSSING_TIMES if self.subject.target.crossing else 1)
            return [self._sign(strip, zone, _without(strip.reading, zones), guessed=True) for zone in zones]
        if verdict is None:
            self._judged_s = now_s
            return []

        self._modelled_s, self.profile = now_s, HullProfile(strip.reading.profile_k, verdict.predicted_k)
        zones = list(verdict.zones)
        if not zones and (new := self._history.new_zone(strip.reading, self._min_zone_k)):
            zones = [new]
        found = [zone for zone in zones if zone.strong or not strip.has_other_cause(*zone[:3])]
        growth = strip.length_px / self._judged_px - 1
        if now_s - self._judged_s < limits.HULL_SETTLE_S and growth > limits.HULL_MAX_STRETCH:
            # The mask may have reached out to foam or a glint, and taken in the water between.
            found = [z for z in found if z.delta_k > 0 or min(z.start, SECTIONS - z.end) > growth * SECTIONS]
        if not zones and not troubled:
            self._history.remember(now_s, strip.reading)
        if not found and (zones or verdict.doubtful):
            self.reason, self._modelled_s = "something else may be in front or on deck" if zones else "too uneven", -inf
            return []
        self._judged_s, self._judged_px = now_s, strip.length_px
        if not found:
            return []
        guessed = self._before is None or self._before is not self._history.oldest
        before = self._before = self._before or _without(strip.reading, found)
        signs = [self._sign(strip, zone, before, guessed) for zone in found]
        # As a zone spreads, what is left of the hull begins to look like one of the other kind. But it has not changed.
        return [
            sign for sign in signs if not troubled or (now := sign.gauge()) is None or now.excess_k > sign.slack_k / 2
        ]

    def _sign(self, strip: Strip, zone: Deviation, before: HullSample, guessed: bool) -> Sign:
        share, most_k = limits.HULL_GUESSED_SLACK if guessed else limits.HULL_SLACK
        slack_k = max(self._min_zone_k / 2, min(share * abs(zone.delta_k), most_k))
        gauge = _Gauge(self, zone, before, strip.length_px, strip.length_px, self.subject.frame.time_s)
        kind, extent = "hot_zone" if zone.delta_k > 0 else "cold_zone", (zone.start / SECTIONS, zone.end / SECTIONS)
        size = max(limits.HULL_MIN_SIZE, extent[1] - extent[0])
        return Sign(kind, strip.box(zone.start, zone.end), zone.delta_k, size, gauge, slack_k, extent=extent)


def _without(reading: HullSample, zones: Sequence[Deviation]) -> HullSample:
    """A guess at the past of a hull that had its zones from first sight."""
    profile_k = reading.profile_k.copy()
    for zone in zones:
        level_k = np.median(reading.profile_k[zone.start : zone.end]) - zone.delta_k
        profile_k[max(0, zone.start - SUSPECT_GUARD) : zone.end + SUSPECT_GUARD] = level_k
    return replace(reading, profile_k=profile_k)


@dataclass
class _Gauge:
    check: HullCheck
    zone: Deviation
    before: HullSample
    first_px: float  # the strip's length: when that jumps or has changed much, the same sections are another place
    latest_px: float
    since_s: float

    def __call__(self) -> Reading | None:
        strip, subject = self.check.strip, self.check.subject
        if strip is None or abs(strip.length_px / self.latest_px - 1) > limits.HULL_MAX_STRETCH:
            return None
        if abs(np.log(strip.length_px / self.first_px)) > limits.HULL_MAX_TURN:
            return None
        if not strip.incomplete:
            self.latest_px = strip.length_px
        sign = np.sign(self.zone.delta_k)
        changes_k = sign * change_k(strip.reading.profile_k, self.before.profile_k)
        # What hull and sea share is the camera's drift. What the hull does alone is trouble, unless it is very slow.
        hull_k, sea_k = np.sort(changes_k)[SECTIONS // 4], sign * (strip.reading.water_k - self.before.water_k)
        slow_k = min(limits.HULL_MAX_DRIFT_K, (subject.frame.time_s - self.since_s) * limits.HULL_DRIFT_K_PER_S)
        changes_k -= np.clip(hull_k, min(sea_k, 0) - slow_k, max(sea_k, 0) + slow_k)
        elsewhere_k = changes_k.reshape(10, -1).mean(axis=1).max() - limits.HULL_ELSEWHERE_K
        return Reading(float(max(changes_k[self.zone.start : self.zone.end].mean(), elsewhere_k)), subject.view)
