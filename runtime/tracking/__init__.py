"""Following targets from frame to frame."""

from .tracker import Tracker

__all__ = ["Tracker"]
