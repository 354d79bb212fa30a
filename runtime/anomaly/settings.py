"""What the user may set about temperature alerts."""

from typing import Annotated

from msgspec import Meta, Struct

_Celsius = Annotated[float, Meta(ge=40, le=2000)]


class AnomalySettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    hull_model: Annotated[str, Meta(pattern=r"\A[^\x00]+\Z", description="the path of a file")] | None = None
    min_zone_k: Annotated[float, Meta(ge=2, le=500)] = 2.5  # a weaker hot or cold zone is not reported
    over_temperature_c: _Celsius = 130.0  # below the 140 °C or so at which small cameras saturate
    flame_c: _Celsius = 350.0  # from here on, even a place like a funnel alarms
    rising_k: Annotated[float, Meta(ge=1, le=500)] = 8.0  # what a part of a target must gain, steadily
