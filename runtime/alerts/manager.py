"""The one place where observations become alerts, for every camera."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timezone
from math import isfinite
from queue import SimpleQueue
from typing import Any

from msgspec import structs

from ...engines.classes import NO_ALERT
from ..frame import Frame
from ..navigation import Navigation, Sighting, View
from ..targets import Box, Observation, Target
from . import wording
from .alert import Alert, AlertList, State
from .camera_state import CameraState, Key
from .contacts import ContactLimit
from .debounce import Debouncer
from .ignore import IgnoreZones
from .numbering import Numbering
from .settings import AlertSettings
from .table import KINDS

_RESTORED_S = 60.0  # how long an alert from before a restart stays raised with nothing measured

Changes = SimpleQueue[tuple[list[Alert], Any]]  # each batch with the evidence that came with it


def contact_observations(targets: Iterable[Target]) -> list[Observation]:
    announced = (one for one in targets if one.alert != NO_ALERT)
    return [Observation(one.alert, True, one.track, one.box, detail=one.class_name) for one in announced]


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
        self._cameras: dict[str, CameraState] = {}
        self._list = AlertList()
        self._numbering = Numbering()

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
                elif not self._ignored(observation, source):
                    seen.append(observation)

            if frame.still:
                raised = [self._raise(source, one, frame, view) for one in seen if one.present]
                return self._queued(self._step(source, health, frame, view) + raised, evidence)
            if frame.ffc:
                return self._queued(self._step(source, health, frame, view), evidence)
            source.cadence.tick(frame.time_s)
            # Until something is confirmed, each frame without it counts against it.
            waiting = [key for key, one in source.conditions.items() if one.kind.subject != "health" and not one.active]
            seen += [Observation(kind, False, track) for kind, track in waiting]
            return self._queued(self._step(source, health + seen, frame, view) + self._renamed(source, view), evidence)

    def report(self, observations: Iterable[Observation], time_s: float, camera: str = "") -> list[Alert]:
        """Weigh evidence about health, and let time pass for a camera that gives no frames."""
        with self._lock:
            return self._queued(self._step(self._camera(camera, time_s), observations, None, None))

    def zones(self, camera: str = "") -> IgnoreZones:
        with self._lock:
            return self._known(camera).zones

    def withheld(self, camera: str = "") -> int:
        """How many of that camera's contacts wait for their turn."""
        with self._lock:
            source = self._known(camera)
            return source.contacts.withheld(source.time_s)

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
                self._numbering.resume_after(alert)
            changes = []
            for alert in self.listed:
                source = self._camera(alert.camera, time_s)
                text = wording.from_before_restart(alert.text)
                if alert.active and KINDS[alert.kind].subject != "target":
                    source.interrupted.append(alert)
                    source.resume_until_s = time_s + _RESTORED_S
                if not alert.active:
                    changes.append(self._record(alert, None, text=text))
                elif not alert.needs_acknowledgement:
                    changes.append(
                        self._record(alert, None, state="lost", active=False, text=wording.ended(text, "lost"))
                    )
                else:
                    # Tracks are numbered anew in each run, so only a health alert can be measured again.
                    kind = KINDS[alert.kind]
                    measurable = kind.subject == "health" and (alert.kind, None) not in source.conditions
                    condition = Debouncer(kind, Observation(alert.kind, True), time_s, source.cadence)
                    condition.begin(alert.id, time_s)
                    condition.restored = True
                    source.conditions[alert.kind, None if measurable else -alert.id] = condition
                    changes.append(self._record(alert, None, text=text, track=None, sighting=None))
            return self._queued(changes)

    def _queued(self, alerts: list[Alert], evidence: Any = None) -> list[Alert]:
        if alerts and self._changes:
            self._changes.put((alerts, evidence))
        return alerts

    def _known(self, name: str) -> CameraState:
        if name not in self._cameras:
            contacts = ContactLimit(self._settings.contacts_per_minute)
            self._cameras[name] = CameraState(name, contacts, IgnoreZones(self._settings.ignore, name))
        return self._cameras[name]

    def _camera(self, name: str, time_s: float) -> CameraState:
        camera = self._known(name)
        camera.time_s = time_s
        return camera

    def _ignored(self, observation: Observation, camera: CameraState) -> bool:
        if KINDS[observation.kind].routine and not self._settings.contacts_per_minute:
            return True
        return camera.zones.covers(observation.kind, observation.box)

    def _step(
        self, camera: CameraState, observations: Iterable[Observation], frame: Frame | None, view: View | None
    ) -> list[Alert]:
        now, conditions = camera.time_s, camera.conditions
        found: dict[Key, list[Observation]] = {}  # empty where it was measured normal
        for one in sorted(observations, key=_strength, reverse=True):
            found.setdefault((one.kind, one.track), []).extend([one] if one.present else [])
        # A closed shutter is no reason to lose anything.
        changes = [] if frame and frame.ffc else list(self._end_unmeasured(camera, frame, found))
        present = {kind for (kind, _), places in found.items() if places}
        for key, places in found.items():
            if key not in conditions:
                if not places:
                    continue
                conditions[key] = Debouncer(KINDS[key[0]], places[0], now, camera.cadence)
            condition = conditions[key]
            condition.observe(places, now, elsewhere=key[0] in present)
            if condition.active and condition.measured_normal():
                changes.append(self._end(condition, "cleared" if condition.provable else "lost", now, frame))
            elif not ((news := condition.news) and condition.confirmed(now)):
                continue
            elif camera.inherit(condition, self._list.by_id):
                changes.append(self._renumbered(camera, condition, frame, view))
            elif not condition.kind.routine or camera.contacts.admit(news, now):
                # What gets worse, or comes back before anyone has acknowledged its end, is the same alert again.
                earlier = self._list.by_id.get(condition.alert_id or 0) or camera.resumed(condition)
                alert = self._raise(camera, news, frame, view, earlier, worse=condition.active)
                condition.begin(alert.id, now)
                changes.append(alert)
        camera.contacts.withheld(now)  # forgets those that no longer wait
        camera.conditions = {key: one for key, one in conditions.items() if not one.forgettable(now)}
        return sorted(changes, key=lambda alert: alert.priority)

    def _end_unmeasured(
        self, camera: CameraState, frame: Frame | None, found: dict[Key, list[Observation]]
    ) -> Iterator[Alert]:
        now = camera.time_s
        for other in self._cameras.values():
            for key, condition in other.conditions.items():
                if condition.restored:  # its camera may no longer be configured, so any camera's clock will do
                    overdue = now - condition.measured_s > _RESTORED_S
                else:
                    overdue = other is camera and condition.unmeasured(now) and not found.get(key)
                if overdue and condition.active:
                    yield self._end(condition, "lost", now, frame if other is camera else None)

    def _renumbered(self, camera: CameraState, heir: Debouncer, frame: Frame | None, view: View | None) -> Alert:
        """Links and the page find an alert's target by its track."""
        alert, seen = self._list.by_id[heir.alert_id or 0], _plain(heir.latest)
        sighting = view.sight(seen.track, seen.box) if view else None
        text = wording.describe(seen, camera.name, sighting)
        place = {"track": seen.track, "box": seen.box, "delta_k": seen.delta_k}
        return self._record(alert, frame, state="updated", text=text, sighting=sighting, **place)

    def _renamed(self, camera: CameraState, view: View | None) -> list[Alert]:
        """A ship's AIS name, or its lack of one, is mostly known only after its alert has gone out."""
        changes = []
        for (_, track), condition in camera.conditions.items() if view and view.sightings else ():
            sighting = view.sightings.get(track or 0) if view and condition.kind.subject != "health" else None
            if sighting and condition.active:
                alert = self._list.by_id[condition.alert_id or 0]
                told = alert.sighting or Sighting()
                if sighting.ais != told.ais if sighting.ais else (sighting.no_ais != told.no_ais):
                    changes.append(self._record(wording.moved(alert, sighting), None, state="updated"))
        return changes

    def _raise(
        self,
        camera: CameraState,
        seen: Observation,
        frame: Frame | None,
        view: View | None,
        earlier: Alert | None = None,
        *,
        worse: bool = False,
    ) -> Alert:
        alert_id, number = (earlier.id, earlier.number) if earlier else self._numbering.new(seen.kind, self._list.by_id)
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
            text=wording.describe(seen, camera.name, sighting, worse=worse),
            sighting=sighting,
        )
        return self._record(alert, frame, **({"own_position": view.position} if view else {}))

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


def _strength(observation: Observation) -> tuple[bool, int, float, int]:
    box = observation.box
    return bool(observation.present), observation.importance, abs(observation.delta_k or 0), box.area if box else 0


def _plain(seen: Observation) -> Observation:
    """With Python's own numbers in place of NumPy's, which JSON does not take. Health has no track."""
    return replace(
        seen,
        track=None if seen.track is None or KINDS[seen.kind].subject == "health" else int(seen.track),
        box=Box(*map(int, seen.box)) if seen.box else None,
        delta_k=round(float(seen.delta_k), 1) if seen.delta_k is not None and isfinite(seen.delta_k) else None,
    )
