"""USB cameras, through Video4Linux."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ....common.errors import InputError
from ...arrays import Array
from ...frame import Frame
from ..pixels import check_size, frame_from_pixels
from ..settings import CaptureSettings
from .boson import BosonControl
from .live import CameraAwayError, Connection
from .profiles import Profile, bundled_profiles
from .video_device import Format, VideoDevice

_VIDEO_MAJOR = 81
_SYSFS = Path("/sys/class/video4linux")
_COUNTS = ("Y16 ", "Y14 ", "Y12 ", "Y10 ")
# Display video: the bytes of a pixel in a row, the stored rows for each row of the picture, and the way to BGR.
_DISPLAY = {
    "BGR3": (3, 1, None),
    "RGB3": (3, 1, cv2.COLOR_RGB2BGR),
    "YV12": (1, 1.5, cv2.COLOR_YUV2BGR_YV12),
    "YU12": (1, 1.5, cv2.COLOR_YUV2BGR_I420),
    "YUYV": (2, 1, cv2.COLOR_YUV2BGR_YUYV),
    "UYVY": (2, 1, cv2.COLOR_YUV2BGR_UYVY),
    "NV12": (1, 1.5, cv2.COLOR_YUV2BGR_NV12),
    "NV21": (1, 1.5, cv2.COLOR_YUV2BGR_NV21),
    "GREY": (1, 1, None),
}
_COMPRESSED = ("MJPG", "JPEG")


def names_camera(path: Path) -> bool:
    """True also for a device that is not plugged in yet."""
    if path.exists():
        found = path.stat()
        return stat.S_ISCHR(found.st_mode) and os.major(found.st_rdev) == _VIDEO_MAJOR
    target = Path(os.path.realpath(path))
    return target.parent == Path("/dev") or target.is_relative_to("/dev/v4l")


def connect_camera(path: Path, profile: Profile | None, settings: CaptureSettings) -> Connection:
    device = path.resolve()  # on every attempt: a stable name points elsewhere after replugging
    if not device.exists():
        raise CameraAwayError("there is no such device. Check its cable, and its name under /dev/v4l/by-id")
    if not os.access(device, os.R_OK | os.W_OK):
        raise CameraAwayError("permission is denied. Add this user to the video group")
    usb = (_SYSFS / device.name / "device").resolve().parent
    profile = profile or _recognise(usb)
    boson = None
    if profile and profile.reports == "boson":
        boson = BosonControl(lambda: settings.control_port or _serial_port(usb), settings.gain)
    elif settings.gain:
        raise InputError(f"--gain can be set only on a Boson, and {path} is not known as one. Give --camera boson.")
    cause = "it cannot be opened. Another program may have it, or it is a camera's second node"
    try:
        with closing(VideoDevice(device)) as camera:
            profile, granted = _negotiate(path, camera, profile)
            check_size(path, granted.width, granted.height)
            for pixels in _pictures(camera, granted, as_words=profile.bits == 16):
                cause = "it has stopped sending"
                if profile.bits == 8:
                    yield frame_from_pixels(path, pixels, bgr=True)
                    continue
                frame, telemetry = profile.unpack(path, pixels)
                yield boson(_unless_starting(frame), telemetry) if boson else _unless_starting(frame)
    except OSError as error:
        raise CameraAwayError(f"{cause} ({error.strerror})") from None


def _negotiate(name: Path, camera: VideoDevice, profile: Profile | None) -> tuple[Profile, Format]:
    """At the profile's size or else the camera's own. What was granted is checked, since it may be something else."""
    own = camera.own_format()

    def first_granted(labels: tuple[str, ...], size: tuple[int, int] | None = None) -> Format:
        for label in labels:
            if (granted := camera.request(Format(*(size or own[:2]), label))).fourcc == label:
                break
        return granted

    if profile is None and (granted := first_granted(_COUNTS)).fourcc in _COUNTS:
        return bundled_profiles()["y16"], granted
    if profile is None or profile.bits == 8:
        readable = (*_DISPLAY, *_COMPRESSED)
        if (granted := first_granted((own.fourcc, *readable)[own.fourcc not in readable :])).fourcc not in readable:
            remedy = "Leave --camera out" if granted.fourcc in _COUNTS else "Give it as a GStreamer pipeline"
            raise InputError(f"{name} offers {granted.fourcc.strip()}, and no 8-bit video that can be read. {remedy}.")
        return bundled_profiles()["8bit"], granted
    label = profile.fourcc.ljust(4)
    if (granted := first_granted((label,), profile.requested_size)).fourcc != label:
        raise InputError(
            f"{name} fell back to {granted.fourcc.strip()} display video when asked for 16-bit "
            "counts, and no temperature can come from that. Set the camera to 16-bit output, or give --camera 8bit."
        )
    if granted.height <= profile.picture_rows:
        raise InputError(
            f"{name} offers its display picture without the counts. Check --camera, or give --camera 8bit."
        )
    return profile, granted


def _pictures(camera: VideoDevice, granted: Format, *, as_words: bool) -> Iterator[Array]:
    """16-bit words, or grey or BGR pictures."""
    if granted.fourcc in _COMPRESSED:
        decoded = (cv2.imdecode(content, cv2.IMREAD_COLOR) for content in camera.buffers(1))
        yield from (picture for picture in decoded if picture is not None)
        return
    pixel_bytes, row_share, conversion = (2, 1, None) if as_words else _DISPLAY[granted.fourcc]
    rows, used_bytes = int(granted.height * row_share), pixel_bytes * granted.width
    row_bytes = max(granted.row_bytes, used_bytes)
    for content in camera.buffers(rows * row_bytes):
        values = np.ascontiguousarray(content[: rows * row_bytes].reshape(rows, row_bytes)[:, :used_bytes])
        pixels = values.view("<u2") if as_words else values.reshape(rows, granted.width, pixel_bytes)
        yield pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _unless_starting(frame: Frame) -> Frame:
    """A sensor that is starting up sends one value, which may read as 239 °C."""
    sample = frame.counts[::16, ::16]
    return replace(frame, ffc=True) if sample.min() == sample.max() else frame


def _recognise(usb: Path) -> Profile | None:
    try:
        identity = ":".join((usb / part).read_text().strip() for part in ("idVendor", "idProduct"))
    except OSError:
        return None
    return next((profile for profile in bundled_profiles().values() if identity in profile.usb_ids), None)


def _serial_port(usb: Path) -> str | None:
    """The port of this very camera: a port found by name could be another's."""
    return next((f"/dev/{port.name}" for port in usb.glob("*/tty/ttyACM*")), None)
