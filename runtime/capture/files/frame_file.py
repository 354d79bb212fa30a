"""One frame as a lossless TIFF that any viewer opens, with all we know of it as JSON in its description."""

import zlib
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import tifffile

from ....common.errors import InputError
from ...frame import Frame, LinearScale
from ..radiometry.planck import PlanckRadiometry

_OURS = '{"thermwatch":'


class _Description(msgspec.Struct, omit_defaults=True):
    thermwatch: Literal[1]  # the format's version
    time_s: float
    utc: datetime | None = None
    file: str | None = None
    still: bool = False
    ffc: bool = msgspec.field(default=False, name="settling")
    frozen: bool = False
    picture_only: str | None = None
    navigation: dict[str, Any] | None = None
    linear: LinearScale | None = None
    planck: PlanckRadiometry | None = None


_CARRIED = ("time_s", "utc", "file", "still", "ffc", "frozen", "picture_only", "navigation")


def write_frame(path: Path, frame: Frame, navigation: dict[str, Any] | None = None, *, compress: bool = True) -> None:
    frame = replace(frame, navigation=navigation or frame.navigation, time_s=float(frame.time_s))
    description = _Description(
        1,
        linear=frame.radiometry if isinstance(frame.radiometry, LinearScale) else None,
        planck=frame.radiometry if isinstance(frame.radiometry, PlanckRadiometry) else None,
        **{name: getattr(frame, name) for name in _CARRIED},
    )
    counts, whole_numbers = frame.counts, frame.counts.dtype.kind == "u"
    strip = np.array(counts, order="C")
    if whole_numbers:
        strip[:, 1:] -= counts[:, :-1]  # TIFF's horizontal predictor
    # Sensor noise has no repeats worth searching for; this is several times as fast as zlib's quickest level.
    packer = zlib.compressobj(level=int(compress), strategy=zlib.Z_RLE)
    tifffile.imwrite(
        path,
        iter([packer.compress(strip.data) + packer.flush()]),
        shape=counts.shape,
        dtype=counts.dtype,
        rowsperstrip=len(counts),
        compression="zlib",
        predictor=whole_numbers,
        photometric="minisblack",
        description=msgspec.json.encode(description, enc_hook=lambda number: number.item()),
        metadata=None,
    )


def with_description(name: object, frame: Frame, text: str) -> Frame:
    """Restore what `write_frame` stored. Any other TIFF's frame is left as it is."""
    if not text.startswith(_OURS):
        return frame
    try:
        stored = msgspec.json.decode(text, type=_Description)
    except msgspec.DecodeError as error:
        raise InputError(f"{name} is damaged, or was recorded by another version of thermwatch: {error}.") from None
    carried = {name: getattr(stored, name) for name in _CARRIED}
    return replace(frame, radiometry=stored.linear or stored.planck, **carried)
