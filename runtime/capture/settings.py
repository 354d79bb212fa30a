"""What the user can say about a source."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ...engines.errors import InputError

_Celsius = Annotated[float, Meta(ge=-273, le=3000)]


class CaptureSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    camera: Annotated[
        str | None, Meta(description="Profile of a USB camera: boson, lepton, p2pro, tc001, y16, 8bit or a TOML file.")
    ] = None
    control_port: Annotated[
        str | None, Meta(description="A Boson's serial port, if it is not on the same USB cable as its video.")
    ] = None
    fps: Annotated[
        Annotated[float, Meta(ge=0.001, le=1000)] | None,
        Meta(description="Frames a second. Makes a folder or a stack of images a sequence."),
    ] = None
    correction: Annotated[str | None, Meta(description="Sensor correction made by calibrate-camera.")] = None

    kelvin_per_count: Annotated[
        Annotated[float, Meta(ge=1e-6, le=100)] | None,
        Meta(description="Scale of 16-bit or floating-point frames that are linear in temperature, such as 0.01."),
    ] = None
    kelvin_offset: Annotated[
        Annotated[float, Meta(ge=-1000, le=1000)] | None,
        Meta(description="Kelvin at zero counts on that scale: 273.15 for values in Celsius."),
    ] = None
    span_c: Annotated[
        tuple[_Celsius, _Celsius] | None,
        Meta(description="Celsius at black and at white, for an 8-bit white-hot camera with its gain locked."),
    ] = None
    planck: Annotated[
        tuple[float, float, float, float, float] | None,
        Meta(description="FLIR's constants R1, R2, B, F and O, for raw counts saved without them."),
    ] = None

    emissivity: Annotated[
        Annotated[float, Meta(ge=0.1, le=1)] | None, Meta(description="Emissivity of the targets.")
    ] = None
    reflected_c: Annotated[
        Annotated[float, Meta(ge=-100, le=1000)] | None, Meta(description="Temperature of what the targets reflect.")
    ] = None
    distance_m: Annotated[
        Annotated[float, Meta(ge=0, le=20_000)] | None, Meta(description="Range to the targets, to allow for the air.")
    ] = None
    air_c: Annotated[Annotated[float, Meta(ge=-60, le=60)] | None, Meta(description="Air temperature.")] = None
    humidity_percent: Annotated[
        Annotated[float, Meta(ge=0, le=100)] | None, Meta(description="Relative humidity, 0 to 100.")
    ] = None
    window_transmission: Annotated[
        Annotated[float, Meta(ge=0.1, le=1)] | None, Meta(description="Transmission of the housing's window.")
    ] = None
    window_c: Annotated[
        Annotated[float, Meta(ge=-60, le=200)] | None, Meta(description="Temperature of the housing's window.")
    ] = None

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
        raise InputError(f"Bad source setting: {error}.") from None
