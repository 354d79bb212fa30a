"""What a user may set about alerts."""

from typing import Annotated

from msgspec import Meta, Struct

from .table import KINDS

_MAX_PX = 65_535
_Corner = Annotated[int, Meta(ge=0)]
_Side = Annotated[int, Meta(ge=1)]
_Coordinate = Annotated[float, Meta(ge=-_MAX_PX, le=_MAX_PX)]
_Polygon = Annotated[tuple[tuple[_Coordinate, _Coordinate], ...], Meta(min_length=3, max_length=1000)]
_SEEN_KINDS = tuple(name for name, kind in KINDS.items() if kind.subject != "health")


class IgnoreZone(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of the picture that raises nothing, such as our own exhaust. In source pixels."""

    box: tuple[_Corner, _Corner, _Side, _Side] | None = None  # x, y, width, height
    polygon: _Polygon | None = None  # x and y of each corner
    camera: str | None = None  # None for every camera
    kinds: tuple[str, ...] = _SEEN_KINDS

    def __post_init__(self) -> None:
        if (self.box is None) == (self.polygon is None):
            raise ValueError("give a zone either box = [x, y, width, height] or polygon = [[x, y], [x, y], [x, y]]")
        if self.polygon:
            (x, y), *others = self.polygon
            far_x, far_y = max(others, key=lambda corner: abs(corner[0] - x) + abs(corner[1] - y))
            if all(abs((u - x) * (far_y - y) - (v - y) * (far_x - x)) < 2 for u, v in others):
                raise ValueError("the polygon encloses nothing; give its corners in pixels, and not all on one line")
        for kind in self.kinds:
            if kind not in _SEEN_KINDS:
                raise ValueError(f"{kind!r} cannot be ignored; choose from {', '.join(_SEEN_KINDS)}")

    @property
    def corners(self) -> list[tuple[int, int]]:
        """Pixels that are themselves inside the zone."""
        if self.box:
            x, y, w, h = (min(value, _MAX_PX) for value in self.box)
            return [(x, y), (x + w - 1, y), (x + w - 1, y + h - 1), (x, y + h - 1)]
        return [(round(x), round(y)) for x, y in self.polygon or ()]


class AlertSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    contacts_per_minute: Annotated[int, Meta(ge=0, le=600)] = 20  # for each camera; 0 announces none
    near_m: Annotated[float, Meta(ge=0, le=20_000)] = 150.0  # a contact within this range is announced at once
    ignore: tuple[IgnoreZone, ...] = ()
