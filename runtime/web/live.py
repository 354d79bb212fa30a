"""A run in progress, as the page sees it. Nothing is drawn or encoded until a viewer asks."""

import threading
import time
from collections.abc import Sequence
from math import inf

from msgspec import structs

from ..alerts import KINDS, Priority
from ..alerts.settings import IgnoreZone
from ..output.journal import Entry
from ..patrol.history import when
from ..watch import Watch
from ..watch.camera import Camera
from .picture import Picture, picture_of
from .state import Found, Query, Row, Scene, State, Status, describe, faults, level_of, row_of

_PICTURE_EVERY_S = 0.1  # however many are looking
_JOURNAL_ROWS = 30
_VIEWER_GONE_S = 5.0
_OTHER_VIEWERS_S = 1.2  # a tab in the background asks once a second


class LiveRun:
    def __init__(self, watch: Watch, ignore: Sequence[IgnoreZone] = ()) -> None:
        self.out = watch.out
        self._watch, self._ignore = watch, ignore
        self._pictures: dict[int, tuple[float, Picture]] = {}
        self._finished, self._told_finished = False, threading.Event()
        self._asked_s = -inf

    def finish(self) -> None:
        """The file has ended. Returns once whoever is looking has heard of it."""
        self._finished = True
        if time.monotonic() - self._asked_s < _VIEWER_GONE_S and self._told_finished.wait(_VIEWER_GONE_S):
            time.sleep(_OTHER_VIEWERS_S)

    def state(self) -> State:
        watch, finished = self._watch, self._finished
        self._asked_s = time.monotonic()
        listed = sorted(watch.dispatcher.listed(), key=_claim_on_attention)
        serious = [alert for alert in listed if alert.priority is not Priority.CAUTION]
        health = faults(listed)
        for camera in watch.cameras:
            summary = camera.summary()
            health += describe(structs.replace(summary, fps=camera.frame_rate.fps or 0) if watch.live else summary)
        if watch.board.temp_c is not None:
            health.append(Status(f"Computer at {watch.board.temp_c:.0f} °C"))
        ids = {alert.id for alert in listed}
        past = [alert for alert in watch.dispatcher.recent() if alert.id not in ids][:_JOURNAL_ROWS]
        if finished:
            self._told_finished.set()
        return State(
            mode="live" if watch.live else "finished" if finished else "playing",
            status=self._status(serious, finished),
            scenes=[_scene(camera, serious) for camera in watch.cameras],
            alerts=[_row(alert, alert.needs_acknowledgement and not finished) for alert in listed],
            health=health,
            journal=[_row(alert, False) for alert in past],
        )

    def picture(self, camera: int) -> Picture | None:
        source = self._watch.cameras[camera] if camera < len(self._watch.cameras) else None
        if source is None or source.latest is None:
            return None
        now = time.monotonic()
        if camera not in self._pictures or now - self._pictures[camera][0] >= _PICTURE_EVERY_S:
            own = [alert for alert in self._watch.dispatcher.listed() if alert.camera == source.name]
            alerted = {alert.track for alert in own if alert.active and alert.priority is not Priority.CAUTION}
            self._pictures[camera] = now, picture_of(source.latest, alerted, self._ignore)
        return structs.replace(self._pictures[camera][1], age_s=now - source.changed_s if self._watch.live else 0.0)

    def find(self, query: Query) -> Found | None:
        return None

    def acknowledge(self, alert_id: int) -> bool:
        return not self._finished and self._watch.acknowledge(alert_id)

    def _status(self, serious: list[Entry], finished: bool) -> Status:
        if finished and serious:
            return Status("Finished", level_of(serious[0]), also=f"At the end: {serious[0].text}")
        if finished:
            return Status("Finished", also="The file has ended.")
        if serious:
            first = serious[0]
            return Status(_worded(first), level_of(first), first.needs_acknowledgement, _others(serious[1:]))
        if not all(camera.latest for camera in self._watch.cameras):
            return Status("Starting: no frame yet", "warning")
        return Status("Watching, all is well" if self._watch.live else "Playing a file")


def _blinds(alert: Entry) -> bool:
    return alert.active and KINDS[alert.kind].blinds


def _claim_on_attention(alert: Entry) -> tuple[bool, bool, int, bool, int]:
    """What is new comes first, then what stops us seeing, then the rest by priority. Among equals, the latest."""
    new = alert.active and alert.needs_acknowledgement
    return not new, not (new or _blinds(alert)), alert.priority, not alert.needs_acknowledgement, -alert.id


def _worded(alert: Entry) -> str:
    return f"Acknowledged: {alert.text}" if alert.acknowledged else alert.text


def _others(alerts: list[Entry]) -> str:
    """However many alarms there are, a camera that cannot see is named."""
    if not alerts:
        return ""
    named = next(filter(_blinds, alerts), alerts[0])
    return f"{len(alerts)} more: {_worded(named)}"


def _scene(camera: Camera, serious: list[Entry]) -> Scene:
    own = (
        Status(KINDS[alert.kind].title, level_of(alert), alert.needs_acknowledgement)
        for alert in serious
        if alert.active and alert.camera == camera.name and (_blinds(alert) or KINDS[alert.kind].subject != "health")
    )
    return Scene(camera.name or camera.source.name, camera.name, next(own, None))


def _row(alert: Entry, can_acknowledge: bool) -> Row:
    notes = {
        "acknowledged": alert.acknowledged,
        "acknowledged before, and raised again": alert.acknowledged_before and not alert.acknowledged,
        "over": not alert.active,
    }
    first = when(alert.first_utc, alert.first_time_s or 0.0, alert.file if alert.still else None)
    note = ", ".join(text for text, holds in notes.items() if holds)
    return row_of(alert.id, alert, first, note, can_acknowledge=can_acknowledge)
