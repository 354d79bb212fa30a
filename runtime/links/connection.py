"""What a port needs of the way to other equipment."""

from abc import ABC, abstractmethod


class Connection(ABC):
    """Nothing here waits. A method raises `BlockingIOError` for "not now", and another `OSError` for "gone"."""

    backlog_bytes = 4096  # may be unconfirmed at once; an alarm can no longer overtake them
    patience_s = 2.0  # with nothing taken for this long, the port has a fault
    arrivals = 0  # of listeners, where they come and go
    gone = "has gone. Check the network, and that the program there is running"
    stalled = "takes no more data. Check what is connected to it"

    @property
    def unconfirmed(self) -> int:
        """How many of the bytes written may not have arrived yet."""
        return 0

    @abstractmethod
    def descriptors(self) -> list[int]:
        """Those that become readable when there is something to read."""

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def write(self, data: bytes) -> int: ...

    @abstractmethod
    def close(self) -> None: ...
