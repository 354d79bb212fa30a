"""The one place where observations become alerts, for every camera."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from itertools import cycle, islice
from math import inf, isfinite
from queue import SimpleQueue
from typing import Any

from msgspec import structs

from ..frame import Frame
from ..navigation import Navigation, View
from ..targets import Box, Observation, Target
from . import wording
from .alert import MAX_ID, Alert, AlertList, State
from .debounce import Debouncer
from .settings import AlertSettings
from .table import KINDS

_RESTORED_S = 60.0  # how long an alert from before a restart stays raised with nothing measured

_Key = tuple[str, int | None]  # kind and track
Changes = SimpleQueue[tuple[list[Alert], Any]]  # each batch with the evidence that came with it


def contact_observations(targets: Iterable[Target]) -> list[Observation]:
    return [Observation(one.alert, True, one.track, one.box, detail=one.class_name) for one in targets]


@dataclass
class _Camera:
    """What is being watched through one camera, on that camera's clock."""

    name: str
    conditions: dict[_Key, Debouncer] = field(default_factory=dict)
    time_s: float = 0.0
    frame_index: int | None = None
    contacts_paid_s: float = -inf  # each contact announced costs its share of a minute


class AlertManager:
    """Each method gives the changes that it caused, and may be called from any thread.

    The changes of all threads also go into `changes`, if that is given, in the order in which they happened.
    """

    def __init__(
        self,
        settings: AlertSettings | None = None,
        navigation: Navigation | None = None,
        changes: Changes | None = None,
    ) -> None:
        self._lock, self._changes = threading.Lock(), changes
        self._settings = settings or AlertSettings()
        self._navigation = navigation or Navigation()
        self._cameras: dict[str, _Camera] = {}
        self._list = AlertList()
        self._last_id = 0
        self._numbers = {name: cycle(kind.numbers) for name, kind in KINDS.items()}

    @property
    def listed(self) -> list[Alert]:
        """What is active, and what ended unacknowledged; most urgent first."""
        return self._list.by_urgency()

    @property
    def active(self) -> list[Alert]:
        return [alert for alert in self.listed if alert.active]

    def update(
        self,
        frame: Frame,
        observations: Iterable[Observation],
        camera: str = "",
        view: View | None = None,
        evidence: Any = None,
    ) -> list[Alert]:
        """Weigh one frame's observations."""
        with self._lock:
            source = self._camera(camera, frame.time_s)
            source.frame_index = frame.index
            health, seen = [], []
            for observation in observations:
                if KINDS[observation.kind].subject == "health":
                    health.append(observation)
                elif not self._ignored(observation, camera):
                    seen.append(observation)

            if frame.still:
                raised = [self._raise(source, one, frame, view) for one in seen if one.present]
                return self._queued(self._step(source, health, frame, view) + raised, evidence)
            if frame.ffc:
                return self._queued(self._step(source, health, frame, view), evidence)
            # Until a contact is confirmed, each frame without it counts against it.
            waiting = [key for key, one in source.conditions.items() if one.kind.subject == "target" and not one.active]
            seen += [Observation(kind, False, track) for kind, track in waiting]
            return self._queued(self._step(source, health + seen, frame, view), evidence)

    def report(self, observations: Iterable[Observation], time_s: float, camera: str = "") -> list[Alert]:
        """Weigh evidence about health, and let time pass for a camera that gives no frames."""
        with self._lock:
            return self._queued(self._step(self._camera(camera, time_s), observations, None, None))

    def acknowledge(self, alert_id: int) -> list[Alert]:
        with self._lock:
            alert = self._list.by_id.get(alert_id)
            if alert is None or not alert.needs_acknowledgement:
                return []
            return self._queued([self._record(alert, None, state="acknowledged", acknowledged=True)])

    def restore(self, journal: Iterable[Alert], time_s: float) -> list[Alert]:
        """Announce again what an earlier run left unacknowledged, and end whatever else it left open."""
        with self._lock:
            for alert in journal:
                self._list.apply(alert)
                if alert.id > self._last_id or self._last_id - alert.id > MAX_ID // 2:  # ids wrap round
                    self._last_id = alert.id
            changes = []
            for alert in self.listed:
                source = self._camera(alert.camera, time_s)
                text = wording.from_before_restart(alert.text)
                if not alert.active:
                    changes.append(self._record(alert, None, text=text))
                elif not alert.needs_acknowledgement:
                    changes.append(
                        self._record(alert, None, state="lost", active=False, text=wording.ended(text, "lost"))
                    )
                else:
                    # Tracks are numbered anew in each run, so only a health alert can be measured again.
                    kind = KINDS[alert.kind]
                    key = alert.kind, None if kind.subject == "health" else -alert.id
                    latest = Observation(alert.kind, True)
                    source.conditions[key] = Debouncer(kind, latest, time_s, time_s, True, alert.id, restored=True)
                    changes.append(self._record(alert, None, text=text, track=None, sighting=None))
            return self._queued(changes)

    def _queued(self, alerts: list[Alert], evidence: Any = None) -> list[Alert]:
        if alerts and self._changes:
            self._changes.put((alerts, evidence))
        return alerts

    def _camera(self, name: str, time_s: float) -> _Camera:
        camera = self._cameras.setdefault(name, _Camera(name))
        camera.time_s = time_s
        return camera

    def _ignored(self, observation: Observation, camera: str) -> bool:
        if KINDS[observation.kind].routine and not self._settings.contacts_per_minute:
            return True
        box = observation.box
        # Mostly inside, and not merely centred there: a fire that spreads out of a zone must still be raised.
        return box is not None and any(
            observation.kind in zone.kinds
            and zone.camera in (None, camera)
            and 2 * box.overlap(Box(*zone.box)) > box.area
            for zone in self._settings.ignore
        )

    def _step(
        self, camera: _Camera, observations: Iterable[Observation], frame: Frame | None, view: View | None
    ) -> list[Alert]:
        now, conditions = camera.time_s, camera.conditions
        strongest = {(one.kind, one.track): one for one in sorted(observations, key=_strength)}
        # A closed shutter is no reason to lose anything.
        changes = [] if frame and frame.ffc else list(self._end_unmeasured(camera, frame, strongest))
        for key, observation in reversed(strongest.items()):
            if key not in conditions:
                if not observation.present:
                    continue
                conditions[key] = Debouncer(KINDS[observation.kind], observation, now, now)
            condition = conditions[key]
            condition.observe(observation, now)
            if condition.active and condition.measured_normal():
                changes.append(self._end(condition, "cleared", now, frame))
            elif (
                condition.confirmed(now)
                and not self._inherit(camera, condition)
                and self._within_rate_limit(camera, condition)
            ):
                alert = self._raise(camera, observation, frame, view, condition.alert_id)
                condition.begin(alert.id, now)
                changes.append(alert)
        camera.conditions = {key: one for key, one in conditions.items() if not one.forgettable(now)}
        return sorted(changes, key=lambda alert: alert.priority)

    def _end_unmeasured(self, camera: _Camera, frame: Frame | None, seen: dict[_Key, Observation]) -> Iterator[Alert]:
        now = camera.time_s
        for other in self._cameras.values():
            for key, condition in other.conditions.items():
                if condition.restored:  # its camera may no longer be configured, so any camera's clock will do
                    overdue = now - condition.measured_s > _RESTORED_S
                else:
                    overdue = other is camera and now - condition.measured_s > condition.kind.lost_s and key not in seen
                if overdue and condition.active:
                    yield self._end(condition, "lost", now, frame if other is camera else None)

    def _inherit(self, camera: _Camera, heir: Debouncer) -> bool:
        """Carry an alert over when its place has come back under another track number, instead of raising it twice."""
        box = heir.latest.box
        if heir.kind.subject != "temperature" or box is None:
            return False
        for other in camera.conditions.values():
            silent = other.kind is heir.kind and other.active and other.measured_s < heir.first_seen_s
            if silent and other.alert_id and other.latest.box and box.overlap(other.latest.box):
                # Once acknowledged, it must not stand in for what may be another ship's fire.
                if self._list.by_id[other.alert_id].acknowledged:
                    continue
                heir.begin(other.alert_id, camera.time_s)
                other.end(camera.time_s)
                other.alert_id = None
                return True
        return False

    def _within_rate_limit(self, camera: _Camera, condition: Debouncer) -> bool:
        """Up to a minute's worth of contacts go out at once; the rest wait their turn while they stay in sight."""
        if not condition.kind.routine:
            return True
        paid_s = max(camera.contacts_paid_s, camera.time_s - 60) + 60 / self._settings.contacts_per_minute
        if paid_s > camera.time_s + 1e-6:
            return False
        camera.contacts_paid_s = paid_s
        return True

    def _raise(
        self, camera: _Camera, seen: Observation, frame: Frame | None, view: View | None, earlier_id: int | None = None
    ) -> Alert:
        # What comes back before anyone has acknowledged its end is the same alert again.
        earlier = self._list.by_id.get(earlier_id or 0)
        alert_id, number = (earlier.id, earlier.number) if earlier else self._new_id_and_number(seen.kind)
        seen = _plain(seen)
        sighting = view.sight(seen.track, seen.box) if view else None
        alert = Alert(
            id=alert_id,
            number=number,
            kind=seen.kind,
            state="raised",
            still=bool(frame and frame.still and KINDS[seen.kind].subject != "health"),
            camera=camera.name,
            track=seen.track,
            box=seen.box,
            delta_k=seen.delta_k,
            text=wording.describe(seen, camera.name, sighting),
            sighting=sighting,
        )
        return self._record(alert, frame, **({"own_position": view.position} if view else {}))

    def _new_id_and_number(self, kind: str) -> tuple[int, int]:
        listed = self._list.by_id
        self._last_id = self._last_id % MAX_ID + 1
        while self._last_id in listed:
            self._last_id = self._last_id % MAX_ID + 1
        taken = {alert.number for alert in listed.values()}
        numbers = self._numbers[kind]
        free = next((number for number in islice(numbers, len(KINDS[kind].numbers)) if number not in taken), None)
        return self._last_id, free or next(numbers)

    def _end(self, condition: Debouncer, state: State, now: float, frame: Frame | None) -> Alert:
        condition.end(now)
        alert, latest = self._list.by_id[condition.alert_id or 0], _plain(condition.latest)
        text = wording.ended(alert.text, state)
        return self._record(
            alert, frame, state=state, active=False, text=text, box=latest.box or alert.box, sighting=None
        )

    def _record(self, alert: Alert, frame: Frame | None, **changes: Any) -> Alert:
        """Stamp a change with when and where it happened, and enter it in the list."""
        camera = self._cameras[alert.camera]
        stamps = {
            "frame": camera.frame_index,
            "file": frame.file if frame else None,
            "time_s": round(float(camera.time_s), 3),
            "utc": self._navigation.utc() or (frame.utc if frame else datetime.now(timezone.utc)),
            "own_position": self._navigation.position.get(),
        }
        alert = structs.replace(alert, **stamps | changes)
        self._list.apply(alert)
        return alert


def _strength(observation: Observation) -> tuple[bool, float, int]:
    box = observation.box
    return bool(observation.present), abs(observation.delta_k or 0), box.area if box else 0


def _plain(seen: Observation) -> Observation:
    """With Python's own numbers in place of NumPy's, which JSON does not take."""
    return replace(
        seen,
        track=None if seen.track is None else int(seen.track),
        box=Box(*map(int, seen.box)) if seen.box else None,
        delta_k=round(float(seen.delta_k), 1) if seen.delta_k is not None and isfinite(seen.delta_k) else None,
    )
