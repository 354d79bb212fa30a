"""Camera profiles: where the counts lie in what a camera delivers."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import cv2
import msgspec
import numpy as np
from msgspec import Meta

from ....common.errors import InputError
from ...arrays import Array
from ...frame import Frame, LinearScale
from ..pixels import MAX_SIDE
from .lepton import with_lepton_status

_Side = Annotated[int, Meta(ge=2, le=MAX_SIDE)]
_Rows = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
_MAX_FILE_BYTES = 65536


class Profile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    description: str
    usb_ids: tuple[str, ...] = ()
    bits: Literal[8, 16] = 16
    fourcc: Annotated[str, Meta(pattern="^[ -~]{3,4}$")] = "Y16 "  # the label under which 16-bit frames come
    sizes: tuple[tuple[_Side, _Side], ...] = ()  # width and height of the counts alone; empty allows any
    picture_rows: _Rows = 0  # a display picture above the counts
    telemetry_rows: _Rows = 0  # above or below the counts, when the camera sends them
    kelvin_per_count: Annotated[float, Meta(ge=1e-6, le=100)] | None = None  # only if no camera setting changes it
    reports: Literal["boson", "lepton"] | None = None  # how the camera tells its gain and linear mode

    def __post_init__(self) -> None:
        if (self.picture_rows or self.telemetry_rows) and not self.sizes:
            raise ValueError("picture_rows and telemetry_rows need sizes")
        if self.bits == 8 and (self.kelvin_per_count or self.reports or self.sizes):
            raise ValueError("an 8-bit profile takes no sizes, kelvin_per_count or reports")

    @property
    def requested_size(self) -> tuple[int, int] | None:
        """A driver grants its nearest size, so asking for the largest suits the smaller models too."""
        if not self.sizes:
            return None
        width, height = self.sizes[0]
        return width, self.picture_rows + height + (self.telemetry_rows if self.reports != "boson" else 0)

    def unpack(self, name: object, delivered: Array) -> tuple[Frame, Array | None]:
        """Check a delivered (H, W) frame, and give its counts and its telemetry words."""
        if delivered.dtype != np.uint16 or delivered.ndim != 2:
            raise InputError(
                f"{name} gives display video where the {self.description} profile expects 16-bit counts, and no "
                "temperature can come from that. Set the camera to 16-bit output, or give --camera 8bit."
            )
        counts, telemetry = self._split(name, delivered)
        frame = Frame(counts, radiometry=LinearScale(self.kelvin_per_count) if self.kelvin_per_count else None)
        if telemetry is not None and self.reports == "lepton":
            frame = with_lepton_status(frame, telemetry)
        return frame, telemetry

    def _split(self, name: object, delivered: Array) -> tuple[Array, Array | None]:
        rows, width = delivered.shape
        if not self.sizes or (width, rows) in self.sizes:
            return delivered, None
        height = next((size[1] for size in self.sizes if size[0] == width), rows)
        extra = rows - self.picture_rows - height
        if self.picture_rows and not extra:
            return delivered[self.picture_rows :], None
        # The narrowest cameras spread the same words over a further row.
        if not (self.telemetry_rows and 0 < extra <= self.telemetry_rows + 1):
            expected = " or ".join(f"{w}x{h + self.picture_rows}" for w, h in self.sizes)
            raise InputError(
                f"{name} gives {width}x{rows} frames, but the {self.description} profile expects {expected}. "
                "Check --camera and the device's name."
            )
        # Which end is a camera setting, but telemetry is nothing like the row beside it.
        body = delivered[self.picture_rows :]
        if cv2.norm(body[0], body[extra], cv2.NORM_L1) > cv2.norm(body[-1], body[height - 1], cv2.NORM_L1):
            return body[extra:], body[:extra].ravel()
        return body[:height], body[height:].ravel()


@cache
def bundled_profiles() -> dict[str, Profile]:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Profile])


def load_profile(name: str) -> Profile:
    if profile := bundled_profiles().get(name.lower()):
        return profile
    path = Path(name).expanduser()
    if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{name} is not a camera profile. Give {', '.join(bundled_profiles())} or a TOML file.")
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=Profile)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a valid camera profile in UTF-8 TOML: {error}.") from None
