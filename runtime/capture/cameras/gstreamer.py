"""GStreamer pipelines, through an OpenCV that was built with it."""

import re

import cv2

from ....common.errors import InputError
from ....common.passwords import parse_address
from ...arrays import Array
from ..pixels import frame_from_pixels
from .live import CameraAwayError, Connection
from .streams import pictures_of

_FIRST_ELEMENT = re.compile(r"\s*[a-z][a-z0-9_-]*\s+(!|[\w-]+\s*=)")
_ADDRESS = re.compile(r"""(?<=")(?!file)[\w+]+://[^"]*|(?<=')(?!file)[\w+]+://[^']*|(?<==)(?!file)[\w+]+://\S*""")
_NEWEST_ONLY_SINK = " ! appsink drop=true max-buffers=1 sync=false"
_TO_BGR = "! decodebin ! videoconvert ! video/x-raw,format=BGR "


def names_pipeline(text: str) -> bool:
    return " ! " in text and bool(_FIRST_ELEMENT.match(text))


class GStreamerPipeline:
    def __init__(self, text: str) -> None:
        if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
            raise InputError(
                "This OpenCV has no GStreamer. Use JetPack's or your distribution's OpenCV, or name the camera or "
                "stream."
            )
        hosts = [parse_address(address).shown for address in _ADDRESS.findall(text)]
        # Any property may be a password, so none is shown.
        self.name = " ".join([text.split()[0], *hosts[:1], *re.findall(r"(?<=\sdevice=)/dev/\S+", text)[:1], "! ..."])
        text = _ADDRESS.sub(lambda address: parse_address(address[0]).url, text)
        self.text = text if "appsink" in text else text + _NEWEST_ONLY_SINK

    def connect(self) -> Connection:
        # Some builds refuse to open GStreamer when given deadlines, so the live source's own must do.
        capture = cv2.VideoCapture(self.text, cv2.CAP_GSTREAMER)
        try:
            if not capture.isOpened():
                raise CameraAwayError("it cannot be opened. Check the camera, and try the pipeline in gst-launch-1.0")
            for pixels in pictures_of(capture):
                if not _is_grey_or_bgr(pixels, capture):
                    # OpenCV passes YUV on without saying which kind, so GStreamer must convert it. That is not asked
                    # for from the start, since it would also cut 16-bit grey to 8 bits.
                    self.text = re.sub(r"(?=!\s*appsink)", _TO_BGR, self.text, count=1)
                    return
                yield frame_from_pixels(self.name, pixels, bgr=True)
        finally:
            capture.release()


def _is_grey_or_bgr(pixels: Array, capture: cv2.VideoCapture) -> bool:
    return pixels.shape[2:] in ((), (3,)) and len(pixels) == capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
