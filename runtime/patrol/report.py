"""A patrol as one HTML file, with its pictures inside."""

import base64
from collections.abc import Sequence
from datetime import datetime, timezone
from math import sqrt
from pathlib import Path
from typing import NamedTuple

import cv2
import jinja2
import numpy as np

from ..alerts import KINDS, Priority
from ..navigation import Position
from ..navigation.geometry import METRES_PER_MILE
from ..output.evidence import SNAPSHOT_NAME, plot_name
from ..output.storage import EVIDENCE
from . import track
from .history import Story, time_of, when
from .patrol import Patrol, sighting_of

_MOST_BYTES = 23_000_000  # so that it can be sent as mail
_LEAST_SHARE_BYTES = 14_000  # for one alarm's picture and plot; with less, a picture shows nothing
_CARD_BYTES = 600
_MOST_NUMBERS_ON_CHART = 40


class _Card(NamedTuple):
    story: Story
    picture: str
    plot: str


def to_html(patrol: Patrol) -> bytes:
    health = [story for story in patrol.stories if KINDS[story.first.kind].subject == "health"]
    seen = [story for story in patrol.stories if KINDS[story.first.kind].subject != "health"]
    alarms = [story for story in seen if story.first.priority is not Priority.CAUTION]
    places = [(story.serial, sighting_of(story).position or story.first.own_position) for story in alarms]
    coverage = patrol.coverage

    def clock(time_s: float) -> str:
        return when(datetime.fromtimestamp(time_s, timezone.utc) if coverage.dated else None, time_s)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clock=clock, duration=_duration, position=_position, time=time_of, target=_target, name=_name
    )
    replayed_ids = [story.first.id for story in patrol.stories if not story.live]
    template = environment.get_template("report.html")
    facts = {
        "folder": patrol.folder.resolve().name,
        "coverage": coverage,
        "other_runs": bool(replayed_ids) if coverage.live else len(set(replayed_ids)) < len(replayed_ids),
        "alarms": alarms,
        "contacts": [story for story in seen if story.first.priority is Priority.CAUTION],
        "faults": health,
        "legs": patrol.legs,
        "sailed_nm": track.length_nm(patrol.legs),
        "chart": track.chart_of(patrol.legs, [(n, place) for n, place in places if place]) if patrol.legs else None,
        "chart_size": (track.WIDTH, track.HEIGHT),
        "numbered": len(alarms) <= _MOST_NUMBERS_ON_CHART,
    }

    def render(cards: list[_Card]) -> bytes:
        shown = {card.story.serial for card in cards}
        unshown = [story for story in alarms if story.serial not in shown]
        return template.render(facts, cards=cards, unshown=unshown).encode(errors="replace")

    return render(_cards(patrol.folder, alarms, _MOST_BYTES - len(render([]))))


def _cards(folder: Path, alarms: Sequence[Story], room_bytes: int) -> list[_Card]:
    """Pictures shrink to share the room. Where even that is not enough, alarms come before warnings."""
    shown = [
        (story, folder / EVIDENCE / name, change.track)
        for story in sorted(alarms, key=lambda story: story.first.priority)
        for name, change in list(story.evidence.items())[:1]
    ]
    shown = [one for one in shown if (one[1] / SNAPSHOT_NAME).is_file()]
    cards = []
    for done, (story, evidence, track_number) in enumerate(shown):
        share_bytes = max(room_bytes // (len(shown) - done), _LEAST_SHARE_BYTES)
        plot_file = evidence / plot_name(track_number or 0)
        plot = _embedded("svg+xml", plot_file.read_bytes()) if plot_file.is_file() else ""
        jpeg = _shrunk(
            (evidence / SNAPSHOT_NAME).read_bytes(), max(share_bytes - len(plot) - _CARD_BYTES, 4000) * 3 // 4
        )
        picture = _embedded("jpeg", jpeg)
        room_bytes -= len(picture) + len(plot) + _CARD_BYTES
        if room_bytes < 0:
            break
        if jpeg:
            cards.append(_Card(story, picture, plot))
    return sorted(cards, key=lambda card: card.story.serial)


def _shrunk(jpeg: bytes, most_bytes: int) -> bytes:
    """Empty if a power cut has spoiled it."""
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if picture is None:
        return b""
    scale = min(1.0, 1.8 * sqrt(most_bytes / len(jpeg)))  # the lower quality does a part of the work
    while len(jpeg) > most_bytes:
        smaller = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", smaller, (cv2.IMWRITE_JPEG_QUALITY, 65))[1].tobytes()
        scale *= 0.9 * sqrt(most_bytes / len(jpeg))
    return jpeg


def _embedded(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes:02d} min" if hours else f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"


def _position(position: Position | None) -> str:
    """In degrees and minutes, as in a ship's log."""
    if position is None:
        return ""
    parts = []
    for angle, digits, sides in ((position.latitude, 2, "NS"), (position.longitude, 3, "EW")):
        degrees, minutes = divmod(round(abs(angle) * 60, 3), 60)
        parts.append(f"{degrees:0{digits}.0f}°{minutes:06.3f}\N{PRIME}{sides[angle < 0]}")
    return " ".join(parts)


def _target(story: Story) -> str:
    seen = sighting_of(story)
    bearing = "" if seen.bearing_deg is None else f"{round(seen.bearing_deg) % 360:03d}°"
    distance = "" if seen.range_m is None else f"{seen.range_m / METRES_PER_MILE:.2f} NM"
    return " ".join(filter(None, (bearing, distance, _position(seen.position))))


def _name(story: Story) -> str:
    seen = sighting_of(story)
    return f"{seen.ais.name or ''} (MMSI {seen.ais.mmsi:09d})".strip() if seen.ais else "NO AIS" * seen.no_ais
