"""What goes on the line next: always the most urgent piece."""

from collections import deque
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from .alert import Alert
from .protocol import Pieces
from .table import Priority

MAX_WAITING_ALERTS = 10_000
_MAX_REPLIES = 200


class Lane(IntEnum):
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


_ALERT_LANES = Lane.NEW_ALARM, Lane.NEW_WARNING, Lane.FOLLOW_UP, Lane.CAUTION


class _Message(NamedTuple):
    pieces: Pieces
    number: int | None = None  # of its alert


class Outbox:
    def __init__(self) -> None:
        self.dropped = 0
        self._lanes = {
            lane: deque[_Message](maxlen=_MAX_REPLIES if lane not in _ALERT_LANES else None) for lane in Lane
        }

    @property
    def waiting_alerts(self) -> int:
        return sum(len(self._lanes[lane]) for lane in _ALERT_LANES)

    def idle(self, lane: Lane) -> bool:
        return not self._lanes[lane]

    def add_alert(self, alert: Alert, pieces: Pieces) -> None:
        if alert.priority is Priority.CAUTION:
            lane = Lane.CAUTION
        elif alert.state != "raised":
            lane = Lane.FOLLOW_UP
        else:
            lane = Lane.NEW_ALARM if alert.priority is Priority.ALARM else Lane.NEW_WARNING
            # An earlier "cleared" that arrived after this would leave the bridge believing that all is well.
            follow_ups = self._lanes[Lane.FOLLOW_UP]
            self._lanes[lane] += [message for message in follow_ups if message.number == alert.number]
            self._lanes[Lane.FOLLOW_UP] = deque(message for message in follow_ups if message.number != alert.number)
        self._lanes[lane].append(_Message(pieces, alert.number))
        if self.waiting_alerts > MAX_WAITING_ALERTS:
            self._drop_least_urgent()

    def _drop_least_urgent(self) -> None:
        lane = next(self._lanes[lane] for lane in reversed(_ALERT_LANES) if self._lanes[lane])
        # Run through unsent, so that the repeats and lists that follow still tell the truth about it.
        deque(lane.popleft().pieces, maxlen=0)
        self.dropped += 1

    def add(self, lane: Lane, messages: Iterable[Pieces]) -> None:
        self._lanes[lane] += map(_Message, messages)

    def replace(self, lane: Lane, pieces: Pieces) -> None:
        """For what is worth sending only while it is the latest."""
        self._lanes[lane] = deque([_Message(pieces)])

    def next_piece(self) -> bytes | None:
        for messages in self._lanes.values():
            while messages:
                if piece := next(messages[0].pieces, None):
                    return piece
                messages.popleft()
        return None
