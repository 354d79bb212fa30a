"""A patrol as CSV for a spreadsheet, and as GeoJSON for a chart."""

import csv
import io
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from ..navigation import Position
from .history import Story
from .patrol import Patrol, sighting_of
from .track import Leg

_COLUMNS = (
    *("alert", "kind", "priority", "camera", "track", "utc", "time_s", "file", "replayed", "text", "delta_k"),
    *("own_latitude", "own_longitude", "bearing_deg", "range_m", "latitude", "longitude", "mmsi", "name"),
    *("outcome", "evidence"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(patrol: Patrol) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    writer.writerows(map(_inert, _facts(story).values()) for story in patrol.stories)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel reads it in the local code page


def to_geojson(patrol: Patrol) -> bytes:
    features = []
    if lines := [line for leg in patrol.legs for line in _lines(leg) if len(line) > 1]:
        features.append(_feature({"type": "MultiLineString", "coordinates": lines}, {"kind": "own_track"}))
    for story in patrol.stories:
        target = sighting_of(story).position
        place = target or story.first.own_position
        point = {"type": "Point", "coordinates": _coordinates(place)} if place else None
        features.append(_feature(point, _facts(story) | {"point_is": place and ("target" if target else "own_ship")}))
    return msgspec.json.encode({"type": "FeatureCollection", "features": features}) + b"\n"


def _facts(story: Story) -> dict[str, object]:
    first, fullest, seen = story.first, story.fullest, sighting_of(story)
    values = (
        *(story.serial, first.kind, first.priority.name.lower(), first.camera, first.track),
        *(first.utc and first.utc.isoformat(timespec="seconds"), first.time_s, first.file, not story.live),
        *(fullest.text, fullest.delta_k, *_degrees(first.own_position)),
        *(seen.bearing_deg, seen.range_m, *_degrees(seen.position)),
        *((seen.ais.mmsi, seen.ais.name) if seen.ais else (None, None)),
        *(story.outcome, " ".join(story.evidence)),
    )
    return dict(zip(_COLUMNS, values, strict=True))


def _inert(value: object) -> object:
    """A spreadsheet would run a ship's name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def _degrees(position: Position | None) -> tuple[float | None, float | None]:
    return (position.latitude, position.longitude) if position else (None, None)


def _coordinates(position: Position) -> tuple[float, float]:
    return position.longitude, position.latitude


def _feature(geometry: object, properties: dict[str, object]) -> dict[str, object]:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _lines(leg: Leg) -> Iterator[list[tuple[float, float]]]:
    """Cut at 180 degrees, or a map would draw the step across it all the way round the world."""
    line = [_coordinates(leg[0])]
    for before, position in pairwise(leg):
        if abs(position.longitude - before.longitude) > 180:
            yield line
            line = []
        line.append(_coordinates(position))
    yield line
