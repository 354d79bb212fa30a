"""The table of classes: what each needs to be reported, and what follows from it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

Place = Literal["water", "sky", "land"]


class ClassSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a model or a configuration says about a class. None leaves a value as it is."""

    min_score: Annotated[float, Meta(ge=0, le=1)] | None = None
    min_pixels: Annotated[int, Meta(ge=1)] | None = None
    places: Annotated[tuple[Place, ...], Meta(min_length=1)] | None = None
    hull: bool | None = None
    alert: str | None = None


class TargetClass(Struct, frozen=True, kw_only=True):
    min_score: float = 0.7
    min_pixels: int = 5  # fewer are more often an insect or a wisp of cloud
    places: tuple[Place, ...] = ("water", "sky", "land")  # where it can be
    hull: bool = False  # whether its hull's temperature is judged
    alert: str = "contact"  # a kind from the table of alerts

    @property
    def afloat(self) -> bool:
        """Whether its lower edge is a waterline, from which a range follows."""
        return self.places == ("water",)

    def overridden(self, settings: ClassSettings) -> "TargetClass":
        given = {key: value for key, value in structs.asdict(settings).items() if value is not None}
        return structs.replace(self, **given)


VESSEL = TargetClass(places=("water",), hull=True)
