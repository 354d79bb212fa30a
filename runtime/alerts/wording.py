"""An alert's text. Every protocol cuts it short, so what matters most comes first."""

import re

from msgspec import structs

from ..navigation import Sighting
from ..navigation.geometry import METRES_PER_MILE
from ..targets import Observation
from .alert import Alert
from .table import KINDS

_MAX_CAMERA_CHARACTERS = 16
_MAX_CHARACTERS = 200
_ENDINGS = ("CLEARED ", "LOST ")
_RESTARTED = "BEFORE RESTART "


def describe(observation: Observation, camera: str, sighting: Sighting | None, *, worse: bool = False) -> str:
    kind = KINDS[observation.kind]
    words = [kind.title]
    if observation.track is not None:
        words.append(f"T{observation.track:02d}")
    if observation.delta_k is not None:
        words.append(f"{'at least ' * observation.at_least}{observation.delta_k:+.0f}K")
    words += ["WORSE" * worse, camera[:_MAX_CAMERA_CHARACTERS], _whereabouts(sighting)]
    words.append(observation.detail.upper() if kind.subject == "target" else observation.detail)
    return _printable(*words)


def moved(alert: Alert, sighting: Sighting | None) -> Alert:
    """The same alert with its target's present bearing, range and name. With no sighting, only the name stays."""
    if sighting is None and alert.sighting:
        sighting = Sighting(ais=alert.sighting.ais, no_ais=alert.sighting.no_ais)
    camera = re.escape(_printable(alert.camera[:_MAX_CAMERA_CHARACTERS]))
    head = re.match(rf".*?{KINDS[alert.kind].title}( T\d+)?(( at least)? [+-]\d+K)?( WORSE)?( ?{camera})?|", alert.text)
    end = head.end() if head else 0
    detail = alert.text[end:].lstrip().removeprefix(_whereabouts(alert.sighting))
    text = _printable(alert.text[:end], _whereabouts(sighting), detail)
    return structs.replace(alert, text=text, sighting=None if sighting == Sighting() else sighting)


def _whereabouts(sighting: Sighting | None) -> str:
    seen, words = sighting or Sighting(), []
    if seen.bearing_deg is not None:
        words.append(f"BRG {round(seen.bearing_deg) % 360:03d}")
    elif seen.relative_bearing_deg is not None:
        words.append(f"REL {round(seen.relative_bearing_deg) % 360:03d}")
    if seen.range_m is not None:
        words.append(f"{seen.range_m / METRES_PER_MILE:.2f}NM")
    if seen.ais:
        words += [seen.ais.name or "", f"{seen.ais.mmsi:09d}"]
    return _printable(*words, "NO AIS" * seen.no_ais)


def _printable(*words: str) -> str:
    """A name or a cause must not be able to move a terminal's cursor or start a new line."""
    text = " ".join(words)[:_MAX_CHARACTERS]
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def ended(text: str, state: str) -> str:
    return f"{state.upper()} {text}"


def from_before_restart(text: str) -> str:
    ending = next((word for word in _ENDINGS if text.startswith(word)), "")
    return ending + _RESTARTED + text.removeprefix(ending).removeprefix(_RESTARTED)
