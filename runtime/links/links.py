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
        self._links = [
            Link(one, mode, status=self.status, navigation=navigation, on_acknowledge=on_acknowledge)
            for one in settings
            if one.port
        ]
        self._inputs = [NavigationInput(one, navigation, mode) for one in settings if one.navigation_port]
        self._endpoints = [*self._links, *self._inputs]

    def open(self) -> None:
        with ExitStack() as opened:
            for endpoint in self._endpoints:
                opened.enter_context(endpoint)
            opened.pop_all()

    def send(self, alerts: list[Alert]) -> None:
        for link in self._links:
            link.send(alerts)

    def health(self) -> list[Observation]:
        faults = [link.port.fault for link in self._links if link.port.fault]
        ports = [Observation("port_lost", bool(faults), detail=" ".join(faults))] if self._links else []
        return ports + navigation_health(self._navigation, self._inputs)

    def close(self, timeout_s: float) -> None:
        for endpoint in self._endpoints:
            endpoint.stop(timeout_s)
        for endpoint in self._endpoints:
            endpoint.join()
