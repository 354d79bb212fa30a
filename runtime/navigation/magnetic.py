"""The angle between magnetic and true north, from the World Magnetic Model."""

from datetime import datetime
from functools import lru_cache

from .geometry import Position


def variation_deg(position: Position, utc: datetime) -> float:
    """East is positive. Past the model's five years its trend is carried on, at about 0.05° of error a year."""
    return _variation_deg(round(position.latitude, 1), round(position.longitude, 1), utc.year + (utc.month - 0.5) / 12)


@lru_cache(maxsize=16)
def _variation_deg(latitude: float, longitude: float, year: float) -> float:
    from pygeomag import GeoMag

    return float(GeoMag().calculate(latitude, longitude, 0, year, allow_date_outside_lifespan=True).d)
