"""Alerts in NMEA 0183: ALR for older bridges, the ALF family for newer ones, TTM and TLL for plotters."""

from dataclasses import dataclass
from datetime import datetime
from itertools import cycle
from math import inf

from ...alerts.alert import Alert
from ...alerts.table import KINDS, Priority
from ...navigation import Navigation
from ...navigation.nmea import NmeaReceiver
from ..settings import LinkSettings
from ..target_numbers import Plots, Plotted
from .nmea_sentences import sentence, time_field, tll, ttm
from .protocol import Pieces, Protocol, Received

_FIRST_OWN_ID = 10_000  # lower alert ids belong to the standard
_ENTRIES_PER_ALC = 3  # the most that fit when the numbers are at their longest
_SILENCE_S = 30.0
_ESCALATE_S = 240.0
_COMMANDS_PER_S, _COMMAND_BURST_S = 50, 10.0  # each goes through all the alerts, so a flood of them is cut short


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
        self.receiver: NmeaReceiver = NmeaReceiver(navigation, settings.address or "", settings.prefer)
        self._states: dict[int, _BridgeState] = {}
        self._alf_ids, self._heartbeat_ids = cycle(range(10)), cycle(range(10))
        self._alc_ids = cycle(range(100))
        self._busy_until_s = -inf

    def change(self, alert: Alert) -> Pieces:
        self._states = {key: state for key, state in self._states.items() if key in self.told.by_id}
        state = self._states.setdefault(alert.id, _BridgeState())
        state.revise()
        if alert.state != "updated":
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
        ranged = {key: (alert, seen) for key, (alert, seen) in plots.items() if seen.range_m is not None}
        return super().plot(ranged, utc)

    def target(self, target: Plotted, utc: datetime) -> Pieces:
        """TTM comes last, since after a TLL a plotter works out a speed of its own."""
        for name, encode in (("TLL", tll), ("TTM", ttm)):
            if name in self.settings.sentences and (piece := encode(self.settings.talker, target, utc)):
                yield piece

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
        for fields in self.receiver.receive(data):
            if fields[0] not in ("ACK", "ACN") or self._busy_until_s > now:
                continue
            self._busy_until_s = max(self._busy_until_s, now - _COMMAND_BURST_S) + 1 / _COMMANDS_PER_S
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
        refused = False
        if command == "Q":
            received.queried += [self._present_alf(alert.id) for alert in named]
        elif command == "S" and self.settings.may_acknowledge:
            for alert in named:
                if alert.active and alert.needs_acknowledgement and self._states[alert.id].silenced_until_s is None:
                    self._states[alert.id].silenced_until_s = now + _SILENCE_S
                    self._states[alert.id].revise()
                    received.replies.append(self._present_alf(alert.id))
        elif command == "A" and alert_id and instance and named and named[0].priority is not Priority.CAUTION:
            received.acknowledged.append(instance)
            refused = not self.settings.may_acknowledge
        else:
            refused = True
        if refused and mnemonic and alert_id < 10**7 and instance < 10**6:
            # Alerts are acknowledged one at a time, and nothing here can hand over responsibility.
            refusal = self._sentence("ARC", time_field(utc), mnemonic, alert_id, instance, command)
            received.replies.append(iter([refusal]))

    def _alr(self, alert: Alert) -> Pieces:
        if "ALR" in self.settings.sentences:
            # A caution goes out as acknowledged, so that a panel lists it and does not sound.
            flags = "A" if alert.active else "V", "V" if alert.needs_acknowledgement else "A"
            yield self._sentence("ALR", time_field(alert.utc), f"{alert.number:03d}", *flags, text=alert.text)

    def _present_alf(self, alert_id: int) -> Pieces:
        if alert_id in self.told.by_id:
            yield from self._alf(self.present(self.told.by_id[alert_id]), self._states[alert_id])

    def _alf(self, alert: Alert, state: _BridgeState) -> Pieces:
        if "ALF" not in self.settings.sentences:
            return
        if alert.needs_acknowledgement:
            letter = "U" if not alert.active else "V" if state.silenced_until_s is None else "S"
        else:
            letter = "A" if alert.active else "N"
        title, message_id = KINDS[alert.kind].title, next(self._alf_ids)
        identity = self.settings.mnemonic, _alert_id(alert), alert.id, state.revision, state.escalation
        status = time_field(alert.utc), "B", alert.priority.name[0], letter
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

    def _sentence(self, name: str, *fields: object, text: str | None = None) -> bytes:
        return sentence(self.settings.talker + name, *fields, text=text)


def _alert_id(alert: Alert) -> int:
    return _FIRST_OWN_ID + KINDS[alert.kind].numbers.start
