"""Everything a run can be told: the keys of the TOML file, which the options of `run` share."""

import re
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from ..engines.classes import NO_ALERT, ClassSettings
from .alerts.settings import AlertSettings
from .alerts.table import KINDS
from .anomaly.settings import AnomalySettings
from .capture.settings import CaptureSettings
from .links.settings import Baud, LinkSettings, ProtocolName
from .navigation.settings import Mounting

_Text = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z", description="text that is not empty")]
CameraName = Annotated[
    str, Meta(pattern=r"\A\w[\w-]{0,15}\Z", description="a name of up to 16 letters, digits, - and _")
]
_Token = Annotated[str, Meta(pattern=r"\A[!-~]{16,200}\Z", description="16 to 200 ASCII characters without spaces")]
_Size = Annotated[
    str,
    Meta(
        pattern=r"\A(auto|native|\s*[0-9]{1,5}\s*[xX×]\s*[0-9]{1,5}\s*)\Z",
        description="auto, native or a size such as 640x512",
    ),
]


class CameraSettings(CaptureSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What may differ from camera to camera."""

    source: _Text | None = None
    model: _Text | None = None  # an engine fits one frame size
    processing_size: _Size = "auto"  # at which the network sees a frame
    contacts_only: bool = False  # the user knows that this camera gives no temperatures
    min_fps: Annotated[float, Meta(ge=0, le=1000)] | None = None  # None for half of the best rate so far
    mounting: Mounting | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(16 <= side <= 4096 for side in self.processing_wh or ()):
            raise ValueError("processing_size needs sides of 16 to 4096 pixels")

    @property
    def processing_wh(self) -> tuple[int, int] | None:
        """None for auto and native."""
        sides = re.findall(r"[0-9]+", self.processing_size)
        return (int(sides[0]), int(sides[1])) if sides else None

    @property
    def capture(self) -> CaptureSettings:
        return CaptureSettings(**{name: getattr(self, name) for name in CaptureSettings.__struct_fields__})


class Settings(CameraSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    backend: Literal["auto", "tensorrt", "cpu"] = "auto"
    threads: Annotated[int, Meta(ge=1, le=256)] | None = None
    no_refine: bool = False

    serial: _Text | None = None
    baud: Baud | None = None
    protocol: ProtocolName = "nmea"

    out: _Text | None = None
    masks: bool = False
    record: bool = False
    no_overlay: bool = False
    storage_gb: Annotated[float, Meta(ge=0.001, le=1e6)] = 10.0

    web: bool = False
    web_address: _Text = "127.0.0.1:8640"
    web_token: _Token | None = None

    board_hot_c: Annotated[float, Meta(ge=30, le=150)] = 90.0  # an Orin starts to throttle at 99

    link: LinkSettings = LinkSettings()
    links: tuple[LinkSettings, ...] = ()
    alerts: AlertSettings = AlertSettings()
    anomaly: AnomalySettings = AnomalySettings()
    classes: dict[str, ClassSettings] = field(default_factory=dict)
    cameras: dict[CameraName, CameraSettings] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.link.address or self.link.baud or self.link.protocol != "nmea":
            raise ValueError("the port is set by serial, baud and protocol at the top of the file, not in [link]")
        self._check_links()
        if self.cameras and (self.source or self.mounting):
            raise ValueError("with [cameras.NAME] tables, give source and mounting in each of them and nowhere else")
        for name, camera in self.cameras.items():
            if camera.source is None:
                raise ValueError(f"[cameras.{name}] needs a source")
        for name, row in self.classes.items():
            kinds = [key for key, kind in KINDS.items() if kind.subject == "target"]
            for key in ("alert", "alert_in_water", "alert_on_land"):
                if getattr(row, key) not in (None, NO_ALERT, *kinds):
                    raise ValueError(f"classes.{name}.{key} must be one of {', '.join(kinds)}, {NO_ALERT}")
        for zone in self.alerts.ignore:
            if zone.camera is not None and zone.camera not in self.cameras:
                raise ValueError(f"alerts.ignore names the camera {zone.camera!r}, which has no [cameras.NAME] table")

    def _check_links(self) -> None:
        self.serial_link.__post_init__()
        if not all(link.address for link in self.links):
            raise ValueError("each [[links]] table needs an address")
        ports = [port for link in self.each_link for port in link.each_port()]
        addresses = [port.address for port in ports]
        if twice := [address for address in addresses if addresses.count(address) > 1]:
            raise ValueError(f"the address {twice[0]} is given twice; one link both reads and sends")
        if any(port.send for port in ports) and not any(port.carries_alerts for port in ports):
            raise ValueError("the sentences of at least one link must include ALR or ALF, or no alert would be sent")

    @property
    def each_link(self) -> list[LinkSettings]:
        return [self.serial_link, *self.links]

    @property
    def serial_link(self) -> LinkSettings:
        return structs.replace(self.link, address=self.serial, baud=self.baud, protocol=self.protocol)

    @property
    def each_camera(self) -> dict[str, CameraSettings]:
        """A lone camera has the empty name."""
        return self.cameras or {"": self}
