"""What is kept of the frame that raised an alert."""

from pathlib import Path

import msgspec

from ...common.files import sync_folder
from ..capture import write_frame
from ..result import Result
from .clips import CLIP_NAME
from .hull_plot import plot_hull
from .overlay import draw_overlay, encode_jpeg
from .records import FrameRecord, frame_record

SNAPSHOT_NAME, RECORD_NAME, RAW_NAME = "snapshot.jpg", "frame.json", "raw.tif"


class Listing(msgspec.Struct):
    """What a folder of evidence holds."""

    record: FrameRecord
    plots: list[int]  # by track
    clip: bool


def plot_name(track: int) -> str:
    return f"hull-{track}.svg"


def list_evidence(folder: Path) -> Listing | None:
    """None if it was dropped, or is not written yet."""
    try:
        record = msgspec.json.decode((folder / RECORD_NAME).read_bytes(), type=FrameRecord)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    plots = [target.track for target in record.targets if (folder / plot_name(target.track)).is_file()]
    return Listing(record, plots, (folder / CLIP_NAME).is_file())


def save_evidence(folder: Path, result: Result, *, durable: bool) -> None:
    """A file can be run again, so only a live run's evidence needs to be `durable`."""
    files = {SNAPSHOT_NAME: encode_jpeg(draw_overlay(result))}
    for target in result.targets:
        if plot := plot_hull(target):
            files[plot_name(target.track)] = plot.encode()
    files[RECORD_NAME] = msgspec.json.encode(frame_record(result))  # last: whoever finds it finds the rest
    folder.mkdir(parents=True)
    write_frame(folder / RAW_NAME, result.frame, msgspec.to_builtins(result.view.position))
    for name, content in files.items():
        (folder / name).write_bytes(content)
    if durable:
        for path in (*folder.iterdir(), folder, folder.parent):
            sync_folder(path)
