"""Alerts in NMEA 0183: ALR for older bridges, the ALF family for newer ones, TTM and TLL for plotters."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import cycle, islice

from ...alerts.alert import Alert
from ...alerts.table import KINDS, Priority
from ...navigation import Navigation, Sighting
from ...navigation.geometry import METRES_PER_MILE
from ...navigation.nmea import NmeaReceiver, checksum
from ..settings import LinkSettings
from .protocol import Pieces, Plots, Protocol, Received

MAX_SENTENCE_BYTES = 82
_FRAME_BYTES = len("$*hh\r\n")
_RESERVED = b"$*,!\\^~"
_FIRST_OWN_ID = 10_000  # lower alert ids belong to the standard
_ENTRIES_PER_ALC = 3  # the most that fit when the numbers are at their longest
_SILENCE_S = 30.0
_ESCALATE_S = 240.0


@dataclass
class _BridgeState:
    """What bridge alert management adds to an alert."""

    revision: int = 0
    escalation: int = 0
    silenced_until_s: float | None = None
    escalate_at_s: float | None = None

    def revise(self) -> None:
        self.revision = self.revision % 99 + 1


class Nmea(Protocol):
    heartbeat_s = 10
    repeat_s = 25  # so that a busy line still keeps to the 30 s that bridges expect
    resync = b"\r\n"

    def __init__(self, settings: LinkSettings, navigation: Navigation) -> None:
        super().__init__(settings, navigation)
        self._receiver = NmeaReceiver(navigation)
        self._states: dict[int, _BridgeState] = {}
        self._plotted: dict[tuple[str, int], tuple[int, str, Sighting]] = {}  # target number, name, last sighting
        self._alf_ids, self._heartbeat_ids = cycle(range(10)), cycle(range(10))
        self._alc_ids, self._target_numbers = cycle(range(100)), cycle(range(100))

    def change(self, alert: Alert) -> Pieces:
        self._states = {key: state for key, state in self._states.items() if key in self.told.by_id}
        state = self._states.setdefault(alert.id, _BridgeState())
        state.revise()
        state.silenced_until_s = state.escalate_at_s = None
        self.told.apply(alert)
        yield from self._alr(alert)
        yield from self._alf(alert, state)

    def announce(self, alert: Alert) -> Pieces:
        yield from self._alr(alert)
        yield from self._present_alf(alert.id)

    def remind(self, alert: Alert) -> Pieces:
        return self._alr(alert)

    def repeat(self, *, everything: bool, well: bool) -> Pieces:
        yield from super().repeat(everything=everything, well=well)
        if "ALR" in self.settings.sentences and well and not any(alert.active for alert in self.told.by_id.values()):
            yield self._sentence("ALR", "", "", "V", "V", "")
        if "ALF" in self.settings.sentences:
            yield from self._alc()

    def heartbeat(self, *, well: bool) -> Pieces:
        yield self._sentence("HBT", self.heartbeat_s, "A" if well else "V", next(self._heartbeat_ids))

    def plot(self, plots: Plots, utc: datetime) -> Pieces:
        """A target without a range is left out: plotters take an empty distance for a lost target."""
        ranged = {key: plot for key, plot in plots.items() if plot[1].range_m is not None}
        for key in [key for key in self._plotted if key not in ranged]:
            yield from self._target(*self._plotted.pop(key), "L", utc)
        # A slow line does not get through them all in a round: alarms go every time, and the rest take turns.
        turn = {key: place for place, key in enumerate(self._plotted)}
        for key in sorted(ranged, key=lambda key: (ranged[key][0].priority, turn.get(key, -1))):
            alert, sighting = ranged[key]
            taken = {number for number, _, _ in self._plotted.values()}
            free = (number for number in islice(self._target_numbers, 100) if number not in taken)
            number = self._plotted.pop(key)[0] if key in self._plotted else next(free, None)
            if number is not None:
                self._plotted[key] = number, f"{KINDS[alert.kind].title.split()[0]} T{key[1]:02d}", sighting
                yield from self._target(*self._plotted[key], "T", utc)

    def due(self, now: float) -> list[Pieces]:
        """End silences, and announce again what nobody has acknowledged."""
        messages = []
        for alert in self.told.by_id.values():
            if not (alert.active and alert.needs_acknowledgement):
                continue
            state = self._states[alert.id]
            if state.escalate_at_s is None:
                state.escalate_at_s = now + _ESCALATE_S
            if now < (state.silenced_until_s or state.escalate_at_s):
                continue
            if state.silenced_until_s is None:
                state.escalation, state.escalate_at_s = state.escalation % 9 + 1, None
            state.silenced_until_s = None
            state.revise()
            messages.append(self._present_alf(alert.id))
        return messages

    def receive(self, data: bytes, now: float, utc: datetime) -> Received:
        received = Received()
        for fields in self._receiver.receive(data):
            match fields:
                case ["ACK", number] if number.isdigit():
                    received.acknowledged += [one.id for one in self.told.by_id.values() if one.number == int(number)]
                case ["ACN", _, mnemonic, alert_id, instance, "A" | "Q" | "O" | "S" as command, "C"]:
                    if (alert_id or "0").isdigit() and (instance or "0").isdigit():
                        self._obey(mnemonic, int(alert_id or 0), int(instance or 0), command, now, utc, received)
        return received

    def _obey(
        self, mnemonic: str, alert_id: int, instance: int, command: str, now: float, utc: datetime, received: Received
    ) -> None:
        if mnemonic != self.settings.mnemonic and (mnemonic or alert_id):
            return  # meant for other equipment
        named = [
            alert for alert in self.told.by_urgency() if alert_id in (0, _alert_id(alert)) and instance in (0, alert.id)
        ]
        if command == "Q":
            received.queried += [self._present_alf(alert.id) for alert in named]
        elif command == "S":
            for alert in named:
                if alert.active and alert.needs_acknowledgement and self._states[alert.id].silenced_until_s is None:
                    self._states[alert.id].silenced_until_s = now + _SILENCE_S
                    self._states[alert.id].revise()
                    received.replies.append(self._present_alf(alert.id))
        elif command == "A" and alert_id and instance and named and named[0].priority is not Priority.CAUTION:
            received.acknowledged.append(instance)
        elif mnemonic and alert_id < 10**7 and instance < 10**6:
            # Alerts are acknowledged one at a time, and nothing here can hand over responsibility.
            refusal = self._sentence("ARC", _time(utc), mnemonic, alert_id, instance, command)
            received.replies.append(iter([refusal]))

    def _alr(self, alert: Alert) -> Pieces:
        if "ALR" in self.settings.sentences:
            flags = "A" if alert.active else "V", "A" if alert.acknowledged else "V"
            yield self._sentence("ALR", _time(alert.utc), f"{alert.number:03d}", *flags, text=alert.text)

    def _present_alf(self, alert_id: int) -> Pieces:
        if alert_id in self.told.by_id:
            yield from self._alf(self.told.by_id[alert_id], self._states[alert_id])

    def _alf(self, alert: Alert, state: _BridgeState) -> Pieces:
        if "ALF" not in self.settings.sentences:
            return
        if alert.needs_acknowledgement:
            letter = "U" if not alert.active else "V" if state.silenced_until_s is None else "S"
        else:
            letter = "A" if alert.active else "N"
        title, message_id = KINDS[alert.kind].title, next(self._alf_ids)
        identity = self.settings.mnemonic, _alert_id(alert), alert.id, state.revision, state.escalation
        status = _time(alert.utc), "B", alert.priority.name[0], letter
        description = " ".join(alert.text.replace(title, "", 1).split())
        piece = self._sentence("ALF", 2 if description else 1, 1, message_id, *status, *identity, text=title)
        if description:
            piece += self._sentence("ALF", 2, 2, message_id, "", "", "", "", *identity, text=description)
        yield piece

    def _alc(self) -> Pieces:
        """If an alert overtakes the list, it is begun again: a bridge removes whatever a complete list leaves out."""
        while True:
            listed, message_id = self.told.by_id, f"{next(self._alc_ids):02d}"
            alerts = self.told.by_urgency()[: 99 * _ENTRIES_PER_ALC]
            groups = [alerts[i : i + _ENTRIES_PER_ALC] for i in range(0, len(alerts), _ENTRIES_PER_ALC)] or [[]]
            for index, group in enumerate(groups, 1):
                if self.told.by_id is not listed:
                    break
                entries = [
                    f"{self.settings.mnemonic},{_alert_id(one)},{one.id},{self._states[one.id].revision}"
                    for one in group
                ]
                yield self._sentence("ALC", f"{len(groups):02d}", f"{index:02d}", message_id, len(group), *entries)
            else:
                return

    def _target(self, number: int, name: str, sighting: Sighting, status: str, utc: datetime) -> Iterator[bytes]:
        if "TTM" in self.settings.sentences:
            # Never 0.000, which reads as lost.
            place = f"{max(0.001, (sighting.range_m or 0) / METRES_PER_MILE):.3f}", f"{sighting.bearing_deg:.1f}", "T"
            motion = "", "", "T", "", ""
            yield self._sentence("TTM", f"{number:02d}", *place, *motion, "N", name, status, "", _time(utc), "A")
        if "TLL" in self.settings.sentences and sighting.position:
            latitude = _angle(sighting.position.latitude, 2, "NS")
            longitude = _angle(sighting.position.longitude, 3, "EW")
            yield self._sentence("TLL", f"{number:02d}", latitude, longitude, name, _time(utc), status, "")

    def _sentence(self, name: str, *fields: object, text: str | None = None) -> bytes:
        """`text` is the last field, and the only one that may hold a user's words."""
        body = ",".join([self.settings.talker + name, *map(str, fields)]).encode("ascii")
        if text is not None:
            body += b","
            for byte in text.encode("latin-1", "replace"):
                letter = bytes([byte]) if 32 <= byte < 127 and byte not in _RESERVED else b"^%02X" % byte
                if len(body) + len(letter) + _FRAME_BYTES > MAX_SENTENCE_BYTES:
                    break
                body += letter
        return b"$%b*%02X\r\n" % (body, checksum(body))


def _alert_id(alert: Alert) -> int:
    return _FIRST_OWN_ID + KINDS[alert.kind].numbers.start


def _time(utc: datetime | None) -> str:
    return utc.astimezone(timezone.utc).strftime("%H%M%S.%f")[:9] if utc else ""


def _angle(value_deg: float, digits: int, letters: str) -> str:
    whole, rest = divmod(round(abs(value_deg) * 600_000), 600_000)  # rounded first, or 60.0000 minutes appear
    return f"{whole:0{digits}d}{rest / 10_000:07.4f},{letters[value_deg < 0]}"
