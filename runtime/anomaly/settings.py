"""What the user may set about temperature alerts."""

from typing import Annotated

import msgspec


class AnomalySettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    hull_model: Annotated[
        str | None, msgspec.Meta(min_length=1, description="A model from fit-hull; the bundled one if unset.")
    ] = None
    min_zone_k: Annotated[
        float, msgspec.Meta(ge=0, le=500, description="A hot or cold zone weaker than this is not reported.")
    ] = 2.5
    over_temperature_c: Annotated[
        float, msgspec.Meta(ge=40, le=2000, description="From here on, a place that is not a funnel is an alarm.")
    ] = 130.0
    flame_c: Annotated[
        float, msgspec.Meta(ge=40, le=2000, description="From here on, even a place like a funnel is an alarm.")
    ] = 350.0
    rising_k: Annotated[
        float, msgspec.Meta(ge=1, le=500, description="How much a part of a target must gain, steadily, to be rising.")
    ] = 8.0
