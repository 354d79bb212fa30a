"""Frames from files and cameras, with their counts kept and temperatures only where they are known."""

from .files.formats import read_image
from .files.frame_file import write_frame
from .files.recording import Recorder
from .files.tree import IMAGE_SUFFIXES, list_images
from .opening import open_source
from .radiometry.thermometry import why_no_degrees
from .settings import CaptureSettings
from .source import Source

__all__ = [
    "IMAGE_SUFFIXES",
    "CaptureSettings",
    "Recorder",
    "Source",
    "list_images",
    "open_source",
    "read_image",
    "why_no_degrees",
    "write_frame",
]
