"""An alert's text. Every protocol cuts it short, so what matters most comes first."""

from ..navigation import Sighting
from ..navigation.geometry import METRES_PER_MILE
from ..targets import Observation
from .table import KINDS

_MAX_CAMERA_CHARACTERS = 16
_MAX_CHARACTERS = 200
_ENDINGS = ("CLEARED ", "LOST ")
_RESTARTED = "BEFORE RESTART "


def describe(observation: Observation, camera: str, sighting: Sighting | None) -> str:
    kind = KINDS[observation.kind]
    words = [kind.title]
    if observation.track is not None:
        words.append(f"T{observation.track:02d}")
    if observation.delta_k is not None:
        words.append(f"{observation.delta_k:+.0f}K")
    words.append(camera[:_MAX_CAMERA_CHARACTERS])
    if sighting:
        words.append(f"BRG {round(sighting.bearing_deg) % 360:03d}")
        if sighting.range_m is not None:
            words.append(f"{sighting.range_m / METRES_PER_MILE:.2f}NM")
    words.append(observation.detail.upper() if kind.subject == "target" else observation.detail)
    # A class name or a cause must not be able to move a terminal's cursor or start a new line.
    printable = "".join(letter if letter.isprintable() else " " for letter in " ".join(words)[:_MAX_CHARACTERS])
    return " ".join(printable.split())


def ended(text: str, state: str) -> str:
    return f"{state.upper()} {text}"


def from_before_restart(text: str) -> str:
    ending = next((word for word in _ENDINGS if text.startswith(word)), "")
    return ending + _RESTARTED + text.removeprefix(ending).removeprefix(_RESTARTED)
