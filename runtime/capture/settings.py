"""What the user can say about a source."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ...common.errors import InputError

_Celsius = Annotated[float, Meta(ge=-273, le=3000)]


class CaptureSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    camera: str | None = None  # a profile's name, or a TOML file
    control_port: str | None = None  # a Boson's serial port, when it is not on the same USB cable
    gain: Literal["high", "low"] | None = None  # a Boson's; high saturates near 140 °C
    fps: Annotated[float, Meta(ge=0.001, le=1000)] | None = None  # makes a folder or a stack a sequence
    correction: str | None = None  # a file made by calibrate-camera

    # What the counts mean, where the file or camera does not say.
    kelvin_per_count: Annotated[float, Meta(ge=1e-6, le=100)] | None = None
    kelvin_offset: Annotated[float, Meta(ge=-1000, le=1000)] | None = None
    span_c: tuple[_Celsius, _Celsius] | None = None  # at black and at white
    planck: tuple[float, float, float, float, float] | None = None  # R1, R2, B, F, O

    # Each replaces the same field of a file's `Conditions`.
    emissivity: Annotated[float, Meta(ge=0.1, le=1)] | None = None
    reflected_c: Annotated[float, Meta(ge=-100, le=1000)] | None = None
    distance_m: Annotated[float, Meta(ge=0, le=20_000)] | None = None
    air_c: Annotated[float, Meta(ge=-60, le=60)] | None = None
    humidity_percent: Annotated[float, Meta(ge=0, le=100)] | None = None
    window_transmission: Annotated[float, Meta(ge=0.1, le=1)] | None = None
    window_c: Annotated[float, Meta(ge=-60, le=200)] | None = None

    def __post_init__(self) -> None:
        if sum(scale is not None for scale in (self.kelvin_per_count, self.span_c, self.planck)) > 1:
            raise ValueError("Give only one of kelvin_per_count, span_c and planck")
        if self.kelvin_offset is not None and self.kelvin_per_count is None:
            raise ValueError("kelvin_offset needs kelvin_per_count (1 for values in degrees)")
        if self.span_c and self.span_c[0] >= self.span_c[1]:
            raise ValueError("span_c needs the colder end first, and the camera set to white-hot")


def checked_settings(values: dict[str, Any]) -> CaptureSettings:
    """A Struct checks its limits only when converted, so keyword arguments come in through here."""
    try:
        plain = {name: str(value) if isinstance(value, Path) else value for name, value in values.items()}
        return msgspec.convert(plain, CaptureSettings)
    except msgspec.ValidationError as error:
        reason, _, key = str(error).partition(" - at `$.")
        option = f"Bad --{key.strip('`').partition('[')[0].replace('_', '-')}: " if key else ""
        raise InputError(f"{option}{reason.replace('`', '')}.") from None
