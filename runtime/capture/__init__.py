"""Frames from files and cameras, with their counts kept and temperatures only where they are known."""

from .files import read_image
from .folders import IMAGE_SUFFIXES, list_images
from .frame_file import write_frame
from .opening import open_source
from .recording import Recorder
from .settings import CaptureSettings
from .source import Source
from .thermometry import why_no_degrees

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
