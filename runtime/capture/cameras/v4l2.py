"""USB cameras, through Video4Linux."""

import os
import stat
from dataclasses import replace
from pathlib import Path

import cv2

from ....common.errors import InputError
from ...arrays import Array
from ..files.video import fourcc
from ..pixels import frame_from_pixels
from .boson import BosonControl
from .live import CameraAwayError, Connection
from .profiles import Profile, bundled_profiles

_VIDEO_MAJOR = 81
_SYSFS = Path("/sys/class/video4linux")


def names_camera(path: Path) -> bool:
    """True also for a device that is not plugged in yet."""
    if path.exists():
        found = path.stat()
        return stat.S_ISCHR(found.st_mode) and os.major(found.st_rdev) == _VIDEO_MAJOR
    target = Path(os.path.realpath(path))
    return target.parent == Path("/dev") or target.is_relative_to("/dev/v4l")


def connect_camera(path: Path, profile: Profile | None, control_port: str | None) -> Connection:
    device = path.resolve()  # on every attempt: a stable name points elsewhere after replugging
    if not device.exists():
        raise CameraAwayError("there is no such device. Check its cable, and its name under /dev/v4l/by-id")
    if not os.access(device, os.R_OK | os.W_OK):
        raise CameraAwayError("permission is denied. Add this user to the video group")
    usb = (_SYSFS / device.name / "device").resolve().parent
    profile = profile or _recognise(usb)
    boson = BosonControl(lambda: control_port or _serial_port(usb)) if profile and profile.reports == "boson" else None
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "5")
    capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise CameraAwayError("it cannot be opened. Another program may have it, or it is a camera's second node")
        profile = _negotiate(path, capture, profile)
        width, height = (int(capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        while True:
            delivered, pixels = capture.read()
            if not delivered:
                raise CameraAwayError("it has stopped sending")
            if profile.bits == 8:
                yield frame_from_pixels(path, pixels, bgr=True)
                continue
            frame, telemetry = profile.unpack(path, _as_words(pixels, width, height))
            sample = frame.counts[::16, ::16]
            if sample.min() == sample.max():  # a sensor that is starting up sends one value, which may read as 239 °C
                frame = replace(frame, ffc=True)
            yield boson(frame, telemetry) if boson else frame
    finally:
        capture.release()


def _negotiate(name: Path, capture: cv2.VideoCapture, profile: Profile | None) -> Profile:
    """`set` reports success even when the driver chose something else, so the result is read back."""
    wanted = profile or bundled_profiles()["y16"]
    if wanted.bits == 8:
        return wanted
    label = wanted.fourcc.ljust(4).encode()
    capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(label, "little"))
    if size := wanted.requested_size:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    granted = fourcc(capture, cv2.CAP_PROP_FOURCC)
    if granted != label:
        if profile is None:
            return bundled_profiles()["8bit"]
        raise InputError(
            f"{name} fell back to {granted.decode(errors='replace').strip()} display video when asked for 16-bit "
            "counts, and no temperature can come from that. Set the camera to 16-bit output, or give --camera 8bit."
        )
    if wanted.picture_rows and capture.get(cv2.CAP_PROP_FRAME_HEIGHT) <= wanted.picture_rows:
        raise InputError(
            f"{name} offers its display picture without the counts. Check --camera, or give --camera 8bit."
        )
    capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    return wanted


def _as_words(pixels: Array, width: int, height: int) -> Array:
    """OpenCV hands over the same bytes as words, as pairs or as one long row, by version and label."""
    return pixels.reshape(-1).view("<u2").reshape(height, width) if pixels.nbytes == 2 * width * height else pixels


def _recognise(usb: Path) -> Profile | None:
    try:
        identity = ":".join((usb / part).read_text().strip() for part in ("idVendor", "idProduct"))
    except OSError:
        return None
    return next((profile for profile in bundled_profiles().values() if identity in profile.usb_ids), None)


def _serial_port(usb: Path) -> str | None:
    """The port of this very camera: a port found by name could be another's."""
    return next((f"/dev/{port.name}" for port in usb.glob("*/tty/ttyACM*")), None)
