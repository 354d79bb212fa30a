"""What a user may set about a link."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

ProtocolName = Literal["nmea", "mavlink", "json"]
USUAL_BAUD: dict[ProtocolName, int] = {"nmea": 4800, "mavlink": 57_600, "json": 115_200}

Baud = Annotated[int, Meta(ge=1200, le=4_000_000)]
_Path = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]


class LinkSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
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
