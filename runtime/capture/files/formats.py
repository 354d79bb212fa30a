"""Opening one file by what it holds, whatever its name says."""

from dataclasses import replace
from pathlib import Path

from ....common.errors import InputError
from ...frame import Frame
from ..byte_order import ByteOrder
from ..source import Source
from . import flir, numpy_files, pictures, tiff, video
from .jpeg import read_jpeg

_SNIFFED_BYTES = 512


def open_file(path: Path, *, check_colours: bool = True) -> Source:
    """The file's frames as it stores them. They have times only if the source has `fps`."""
    video.silence_opencv()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file.")
    try:
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
            if pictures.SIGNATURE.match(start) and path.suffix.lower() not in (".mjpeg", ".mjpg"):
                if count := pictures.animated_frames(path, file):
                    return Source(pictures.animation(path), name=str(path), kind="animated image", frame_count=count)
                frame = read_jpeg(path, file) if start[0] == 0xFF else pictures.decode_picture(path, file)
                return Source([frame], name=str(path), kind="image", frame_count=1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not start:
        raise InputError(f"{path} is empty. Copy it again.")
    if start.startswith(flir.SIGNATURE):
        return flir.open_fff(path)
    if tiff.SIGNATURE.match(start):
        return tiff.open_tiff(path)
    if start.startswith(numpy_files.SIGNATURE):
        return numpy_files.open_numpy(path)
    return video.open_video(path, check_colours=check_colours)


def read_image(path: Path) -> Frame:
    """A file's first frame, as a still, with the temperatures that the file itself vouches for."""
    with open_file(path) as source:
        frame = ByteOrder()(next(iter(source)))
    if getattr(getattr(frame.radiometry, "conditions", None), "objection", None):
        frame = replace(frame, radiometry=None)
    return replace(frame, file=printable(path.name), still=True)


def printable(name: str) -> str:
    """A name from another system's code page must still go into JSON."""
    return name.encode(errors="replace").decode()
