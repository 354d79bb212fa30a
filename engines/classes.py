"""The table of classes: what each needs to be reported, and what follows from it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

Place = Literal["water", "sky", "land"]
PLACES: tuple[Place, ...] = ("water", "sky", "land")  # in the order of a scene map
NO_ALERT = "none"
OBJECT = "object"  # every table has this class, since the contrast detector needs no model


class ClassSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a model or a configuration says about a class. None leaves a value as it is."""

    min_score: Annotated[float, Meta(ge=0, le=1)] | None = None
    min_pixels: Annotated[int, Meta(ge=1)] | None = None
    places: Annotated[tuple[Place, ...], Meta(min_length=1)] | None = None
    hull: bool | None = None
    separate: bool | None = None
    alert: str | None = None
    alert_in_water: str | None = None
    alert_on_land: str | None = None


class TargetClass(Struct, frozen=True, kw_only=True):
    min_score: float = 0.7
    min_pixels: int = 5  # fewer are more often an insect or a wisp of cloud
    places: tuple[Place, ...] = PLACES  # where it can be
    hull: bool = False  # whether its hull's temperature is judged
    separate: bool = False  # it is a target of its own even where it touches another
    alert: str = "contact"  # a kind from the table of alerts, or NO_ALERT
    alert_in_water: str | None = None  # in place of `alert`, where the scene map is sure
    alert_on_land: str | None = None  # the same, and on a deck

    @property
    def afloat(self) -> bool:
        """Whether its lower edge is a waterline, from which a range follows."""
        return self.places == ("water",)

    def overridden(self, settings: ClassSettings) -> "TargetClass":
        given = {key: value for key, value in structs.asdict(settings).items() if value is not None}
        return structs.replace(self, **given)


VESSEL_NAMES = frozenset(
    "barge boat carrier ferry liner sailboat ship speedboat tanker trawler tug tugboat vessel warship watercraft "  # noqa: SIM905
    "yacht".split()
)
VESSEL = TargetClass(places=("water",), hull=True)
BY_NAME = {
    "aircraft": TargetClass(places=("sky", "land")),
    "person": TargetClass(
        places=("water", "land"), separate=True, alert_in_water="person_in_water", alert_on_land=NO_ALERT
    ),
    OBJECT: TargetClass(places=("water",)),
}
