"""What goes on the line next: always the most urgent piece."""

from collections import deque
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from ..alerts.alert import Alert
from ..alerts.table import Priority
from .protocols.protocol import Pieces

MAX_WAITING_ALERTS = 10_000
_MAX_REPLIES = 200


class SendPriority(IntEnum):
    """Most urgent first."""

    NEW_ALARM = auto()
    NEW_WARNING = auto()
    HEARTBEAT = auto()
    FOLLOW_UP = auto()  # acknowledged, cleared, lost
    REPLY = auto()
    REPEAT = auto()
    CAUTION = auto()
    QUERIED = auto()  # a bridge can ask for more than the line carries
    PLOT = auto()


_ALERT_PRIORITIES = SendPriority.NEW_ALARM, SendPriority.NEW_WARNING, SendPriority.FOLLOW_UP, SendPriority.CAUTION


class _Message(NamedTuple):
    pieces: Pieces
    number: int | None = None  # of its alert


class Outbox:
    def __init__(self) -> None:
        self.dropped = 0
        self._queues = {
            priority: deque[_Message](maxlen=_MAX_REPLIES if priority not in _ALERT_PRIORITIES else None)
            for priority in SendPriority
        }

    @property
    def waiting_alerts(self) -> int:
        return sum(len(self._queues[priority]) for priority in _ALERT_PRIORITIES)

    def idle(self, priority: SendPriority) -> bool:
        return not self._queues[priority]

    def add_alert(self, alert: Alert, pieces: Pieces) -> None:
        if alert.priority is Priority.CAUTION:
            priority = SendPriority.CAUTION
        elif alert.state != "raised":
            priority = SendPriority.FOLLOW_UP
        else:
            priority = SendPriority.NEW_ALARM if alert.priority is Priority.ALARM else SendPriority.NEW_WARNING
            # An earlier "cleared" that arrived after this would leave the bridge believing that all is well.
            follow_ups = self._queues[SendPriority.FOLLOW_UP]
            self._queues[priority] += [message for message in follow_ups if message.number == alert.number]
            self._queues[SendPriority.FOLLOW_UP] = deque(
                message for message in follow_ups if message.number != alert.number
            )
        self._queues[priority].append(_Message(pieces, alert.number))
        if self.waiting_alerts > MAX_WAITING_ALERTS:
            self._drop_least_urgent()

    def _drop_least_urgent(self) -> None:
        priority = next(self._queues[priority] for priority in reversed(_ALERT_PRIORITIES) if self._queues[priority])
        # Run through unsent, so that the repeats and lists that follow still tell the truth about it.
        deque(priority.popleft().pieces, maxlen=0)
        self.dropped += 1

    def add(self, priority: SendPriority, messages: Iterable[Pieces]) -> None:
        self._queues[priority] += map(_Message, messages)

    def replace(self, priority: SendPriority, pieces: Pieces) -> None:
        """For what is worth sending only while it is the latest."""
        self._queues[priority] = deque([_Message(pieces)])

    def next_piece(self) -> bytes | None:
        for messages in self._queues.values():
            while messages:
                if piece := next(messages[0].pieces, None):
                    return piece
                messages.popleft()
        return None
