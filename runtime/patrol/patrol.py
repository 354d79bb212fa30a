"""All that a report tells, whatever its format."""

from dataclasses import dataclass
from datetime import datetime
from math import inf
from pathlib import Path

from msgspec import structs

from ...common.errors import InputError
from ..navigation import Sighting
from .coverage import Coverage, read_coverage
from .history import Story, clock_s, read_stories
from .track import Leg, legs_of


@dataclass(frozen=True)
class Patrol:
    folder: Path
    stories: list[Story]
    coverage: Coverage
    legs: list[Leg]


def read_patrol(folder: Path, since: datetime | None = None, until: datetime | None = None) -> Patrol:
    since_s, until_s = clock_s(since, -inf), clock_s(until, inf)
    if since_s >= until_s:
        raise InputError("--since must be earlier than --until.")
    stories = read_stories(folder)
    coverage = read_coverage(folder, stories, since_s, until_s)
    within = [story for story in stories if since_s <= story.time_s <= until_s]
    if (since or until) and not (coverage.dated and (within or any(coverage.watched_s.values()))):
        raise InputError(
            f"Nothing in {folder} is dated within that time. Give --since and --until in UTC, or omit them."
        )
    return Patrol(folder, within, coverage, legs_of(coverage.fixes))


def sighting_of(story: Story) -> Sighting:
    """Where it was when it was raised, with the name that it had by the end."""
    sightings = [change.sighting for change in story.changes if change.sighting] or [Sighting()]
    named = next((one for one in reversed(sightings) if one.ais or one.no_ais), sightings[0])
    return structs.replace(sightings[0], ais=named.ais, no_ais=named.no_ais)
