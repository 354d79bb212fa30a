"""What the cameras tell every link besides alerts: that frames are being judged, and where the targets are."""

import time
from math import inf

from ..alerts import KINDS, AlertList
from ..navigation import View
from ..navigation.state import Clock
from .protocols.protocol import Plots

VOUCH_S = 5.0
PLOT_S = 2.0


class WatchStatus:
    def __init__(self, clock: Clock = time.monotonic) -> None:
        self.vouched_s = -inf
        self._clock = clock
        self._views: dict[str, tuple[float, View]] = {}

    def vouch(self) -> None:
        """Say that frames are being judged. Without this for a few seconds, the heartbeat reports a failure."""
        self.vouched_s = self._clock()

    def plot(self, view: View, camera: str = "") -> None:
        """Give the latest frame's geometry, from which targets with an active alert are plotted."""
        self._views[camera] = self._clock(), view

    def well(self, told: AlertList) -> bool:
        blind = any(alert.active and KINDS[alert.kind].blinds for alert in told.by_id.values())
        return self._clock() - self.vouched_s <= VOUCH_S and not blind

    def plots(self, told: AlertList) -> Plots:
        plots: Plots = {}
        for alert in told.by_urgency():
            seen_s, view = self._views.get(alert.camera, (-inf, None))
            if view and self._clock() - seen_s <= PLOT_S and alert.active and alert.track is not None:
                key = alert.camera, alert.track
                if key not in plots and (sighting := view.sight(alert.track)):
                    plots[key] = alert, sighting
        return plots
