"""What a user may set about a link."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .transports import network_address

ProtocolName = Literal["nmea", "mavlink", "json", "signalk"]
_USUAL_BAUD: dict[ProtocolName, int] = {"nmea": 4800, "mavlink": 57_600, "json": 115_200, "signalk": 115_200}
_NETWORK_BAUD = 1_000_000

Baud = Annotated[int, Meta(ge=1200, le=4_000_000)]
_Address = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z", description="a device or a network address")]
_Instrument = Annotated[
    str, Meta(pattern=r"\A[!-~][ -~]{0,63}\Z", description="an instrument as doctor --config names it, such as HEHDT")
]
_TargetNumber = Annotated[int, Meta(ge=0, le=999)]


class LinkSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    address: _Address | None = None
    baud: Baud | None = None
    protocol: ProtocolName = "nmea"
    send: bool = True  # if not, it only brings navigation
    acknowledge: bool | None = None  # whether the far end may; None for yes on a serial line and no on a network
    prefer: tuple[_Instrument, ...] = ()
    talker: Annotated[str, Meta(pattern=r"\A[A-OQ-Z][A-Z0-9]\Z")] = "II"  # P would mark a proprietary sentence
    mnemonic: Annotated[str, Meta(pattern=r"\A[A-Z]{3}\Z")] = "TWX"
    sentences: tuple[Literal["ALR", "ALF", "TTM", "TLL"], ...] = ("ALR", "ALF", "TTM", "TLL")
    target_numbers: tuple[_TargetNumber, _TargetNumber] = (70, 99)  # radars count theirs from 0 or 1
    system_id: Annotated[int, Meta(ge=1, le=255)] | None = None  # the vehicle's; None follows a lone autopilot
    navigation_port: _Address | None = None
    navigation_baud: Baud | None = None
    navigation_protocol: Literal["nmea", "mavlink", "signalk"] = "nmea"

    def __post_init__(self) -> None:
        if not self.sentences:
            raise ValueError("sentences is empty; for a link that only reads, set send = false")
        if self.target_numbers[0] > self.target_numbers[1]:
            raise ValueError("target_numbers is the first and the last number, such as [70, 99]")
        if self.navigation_port and self.navigation_port == self.address:
            raise ValueError("leave navigation_port out: position and heading are read from the alert port anyway")
        for address in filter(None, (self.address, self.navigation_port)):
            network_address(address)

    @property
    def on_network(self) -> bool:
        return bool(self.address and network_address(self.address))

    @property
    def line_baud(self) -> int:
        return self.baud or (_NETWORK_BAUD if self.on_network else _USUAL_BAUD[self.protocol])

    @property
    def may_acknowledge(self) -> bool:
        return not self.on_network if self.acknowledge is None else self.acknowledge

    @property
    def carries_alerts(self) -> bool:
        return self.send and (self.protocol != "nmea" or bool({"ALR", "ALF"} & set(self.sentences)))

    def each_port(self) -> list["LinkSettings"]:
        """Itself, and its `navigation_port` as a link that only reads, as far as they are set."""
        second = LinkSettings(
            address=self.navigation_port,
            baud=self.navigation_baud,
            protocol=self.navigation_protocol,
            send=False,
            prefer=self.prefer,
            system_id=self.system_id,
        )
        return [one for one in (self, second) if one.address]
