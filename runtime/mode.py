"""All that differs between watching a camera and working through a file. The source says which it is."""

from typing import NamedTuple


class Mode(NamedTuple):
    waits: bool  # a full queue or a slow port holds the frames back; otherwise the least urgent work is left out
    persists: bool  # a failed engine, port or disk is an alert and is tried again; otherwise it ends the run
    durable: bool  # it cannot be run again: output is synced, kept within the cap, and taken up after a restart
    wall_clock: bool  # frames carry the computer's own time
    frames_ahead: int  # that are read before they are needed
    write_backlog: int
    evidence_backlog: int
    flush_s: float | None  # how long the end waits for the disk


LIVE = Mode(False, True, True, True, frames_ahead=0, write_backlog=30, evidence_backlog=16, flush_s=0.7)
FILE = Mode(True, False, False, False, frames_ahead=2, write_backlog=4, evidence_backlog=4, flush_s=None)
