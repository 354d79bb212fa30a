"""All the ports of one run."""

from collections.abc import Callable
from contextlib import ExitStack

from ..alerts import Alert
from ..mode import Mode
from ..navigation import Navigation
from ..targets import Observation
from .link import Link
from .navigation_input import NavigationInput, navigation_health
from .settings import LinkSettings
from .status import WatchStatus


class Links:
    def __init__(
        self, settings: list[LinkSettings], mode: Mode, navigation: Navigation, on_acknowledge: Callable[[int], object]
    ) -> None:
        self.status, self._navigation = WatchStatus(), navigation
        ports = [port for one in settings for port in one.each_port()]
        self.outputs = [
            Link(one, mode, status=self.status, navigation=navigation, on_acknowledge=on_acknowledge)
            for one in ports
            if one.send
        ]
        self._inputs = [NavigationInput(one, navigation, mode) for one in ports if not one.send]
        self.endpoints = [*self.outputs, *self._inputs]

    def open(self) -> None:
        with ExitStack() as opened:
            for endpoint in self.endpoints:
                opened.enter_context(endpoint)
            opened.pop_all()

    def send(self, alerts: list[Alert]) -> None:
        for link in self.outputs:
            link.send(alerts)

    def health(self) -> list[Observation]:
        """Each link has an alert of its own, so that one which is acknowledged does not hide the next."""
        faults = [link.fault for link in self.outputs]
        ports = [Observation("port_lost", bool(one), n or None, detail=one or "") for n, one in enumerate(faults)]
        return ports + navigation_health(self._navigation, self._inputs)

    def close(self, timeout_s: float) -> None:
        for endpoint in self.endpoints:
            endpoint.stop(timeout_s)
        for endpoint in self.endpoints:
            endpoint.join()
