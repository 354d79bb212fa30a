"""What a user may set about alerts and their delivery."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .table import KINDS

ProtocolName = Literal["nmea", "mavlink", "json"]
USUAL_BAUD: dict[ProtocolName, int] = {"nmea": 4800, "mavlink": 57_600, "json": 115_200}

Baud = Annotated[int, Meta(ge=1200, le=4_000_000)]
_Path = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]
_Corner = Annotated[int, Meta(ge=0)]
_Side = Annotated[int, Meta(ge=1)]
_SEEN_KINDS = tuple(name for name, kind in KINDS.items() if kind.subject != "health")


class IgnoreZone(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of the picture that raises nothing, such as our own exhaust."""

    box: tuple[_Corner, _Corner, _Side, _Side]  # x, y, width, height in source pixels
    camera: str | None = None  # None for every camera
    kinds: tuple[str, ...] = _SEEN_KINDS

    def __post_init__(self) -> None:
        for kind in self.kinds:
            if kind not in _SEEN_KINDS:
                raise ValueError(f"{kind!r} cannot be ignored; choose from {', '.join(_SEEN_KINDS)}")


class AlertSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    contacts_per_minute: Annotated[int, Meta(ge=0, le=600)] = 20  # for each camera; 0 announces none
    ignore: tuple[IgnoreZone, ...] = ()


class SerialSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    port: _Path | None = None
    baud: Baud | None = None  # None for the protocol's usual rate
    protocol: ProtocolName = "nmea"
    talker: Annotated[str, Meta(pattern=r"\A[A-OQ-Z][A-Z0-9]\Z")] = "II"  # P would mark a proprietary sentence
    mnemonic: Annotated[str, Meta(pattern=r"\A[A-Z]{3}\Z")] = "TWX"
    sentences: tuple[Literal["ALR", "ALF", "TTM", "TLL"], ...] = ("ALR", "ALF", "TTM", "TLL")
    system_id: Annotated[int, Meta(ge=1, le=255)] = 1  # the vehicle's, for MAVLink
    navigation_port: _Path | None = None
    navigation_baud: Baud | None = None
    navigation_protocol: Literal["nmea", "mavlink"] = "nmea"

    def __post_init__(self) -> None:
        if not {"ALR", "ALF"} & set(self.sentences):
            raise ValueError("sentences must include ALR or ALF, or no alert would be sent")
        if self.navigation_port and self.navigation_port == self.port:
            raise ValueError("leave navigation_port out: position and heading are read from the alert port anyway")
