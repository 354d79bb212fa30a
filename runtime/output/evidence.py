"""What is kept of the frame that raised an alert."""

from pathlib import Path

import msgspec

from ...common.files import sync_folder
from ..capture import write_frame
from ..result import Result
from ..targets import Target
from .hull_plot import plot_hull
from .overlay import draw_overlay, encode_jpeg
from .records import frame_record

SNAPSHOT_NAME, RECORD_NAME, RAW_NAME = "snapshot.jpg", "frame.json", "raw.tif"


def plot_name(target: Target) -> str:
    return f"hull-{target.track}.svg"


def save_evidence(folder: Path, result: Result, *, durable: bool) -> None:
    """A file can be run again, so only a live run's evidence needs to be `durable`."""
    files = {
        SNAPSHOT_NAME: encode_jpeg(draw_overlay(result)),
        RECORD_NAME: msgspec.json.encode(frame_record(result)),
    }
    for target in result.targets:
        if plot := plot_hull(target):
            files[plot_name(target)] = plot.encode()
    folder.mkdir(parents=True)
    write_frame(folder / RAW_NAME, result.frame, msgspec.to_builtins(result.view.position))
    for name, content in files.items():
        (folder / name).write_bytes(content)
    if durable:
        for path in (*folder.iterdir(), folder, folder.parent):
            sync_folder(path)
