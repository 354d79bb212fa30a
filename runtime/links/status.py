"""What the cameras tell every link besides alerts: that frames are being judged, and where the targets are."""

import time
from collections.abc import Sequence
from math import inf

from msgspec import structs

from ..alerts import KINDS, Alert, AlertList, wording
from ..navigation import Sighting, View
from ..navigation.state import Clock
from ..targets import Observation
from .target_numbers import Plots

VOUCH_S = 5.0
PLOT_S = 2.0


class WatchStatus:
    def __init__(self, clock: Clock = time.monotonic) -> None:
        self.vouched_s = -inf
        self._clock = clock
        self._frames: dict[str, tuple[float, View, Sequence[Observation]]] = {}

    def vouch(self) -> None:
        """Say that frames are being judged. Without this for a few seconds, the heartbeat reports a failure."""
        self.vouched_s = self._clock()

    def plot(self, view: View, camera: str = "", findings: Sequence[Observation] = ()) -> None:
        """Give the latest frame's geometry, from which targets with an active alert are plotted."""
        self._frames[camera] = self._clock(), view, findings

    def well(self, told: AlertList) -> bool:
        blind = any(alert.active and KINDS[alert.kind].blinds for alert in told.by_id.values())
        return self._clock() - self.vouched_s <= VOUCH_S and not blind

    def plots(self, told: AlertList) -> Plots:
        plots: Plots = {}
        for alert in told.by_urgency():
            if alert.track is not None and (alert.camera, alert.track) not in plots and (seen := self._sight(alert)):
                plots[alert.camera, alert.track] = alert, seen
        return plots

    def present(self, alert: Alert) -> Alert:
        """The alert with its target's bearing and range as they are now, or with none."""
        sighting = self._sight(alert)
        if sighting is None:
            return wording.moved(alert, None) if alert.sighting else alert
        return structs.replace(wording.moved(alert, sighting), own_position=self._frames[alert.camera][1].position)

    def _sight(self, alert: Alert) -> Sighting | None:
        seen_s, view, findings = self._frames.get(alert.camera, (-inf, None, ()))
        if view is None or self._clock() - seen_s > PLOT_S or not alert.active or alert.track is None:
            return None
        return view.sight(alert.track, next((one.box for one in findings if one.track == alert.track), None))
