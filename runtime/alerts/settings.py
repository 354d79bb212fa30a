"""What a user may set about alerts."""

from typing import Annotated

from msgspec import Meta, Struct

from .table import KINDS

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
