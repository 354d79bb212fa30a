"""The line between sea and sky."""

from typing import NamedTuple


class Horizon(NamedTuple):
    """In source pixels. Rows count from the top edge of the frame, as those of boxes do."""

    left: float  # its row at the first column
    right: float  # and at the last
    width: int
    confidence: float = 1.0
    error_px: float = 0.5

    def row(self, x: float) -> float:
        return self.left + (self.right - self.left) * (x - 0.5) / (self.width - 1)
