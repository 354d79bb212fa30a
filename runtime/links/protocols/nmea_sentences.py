"""Writing one NMEA 0183 sentence."""

import re
from datetime import datetime, timezone

from ...navigation.geometry import METRES_PER_MILE
from ...navigation.nmea import checksum
from ...navigation.traffic import M_S_PER_KNOT
from ..target_numbers import Plotted

MAX_SENTENCE_BYTES = 82
_FRAME_BYTES = len("$*hh\r\n")
_RESERVED = b"$*,!\\^~"
_NAME_LETTERS = 20


def sentence(address: str, *fields: object, text: str | None = None) -> bytes:
    """`text` is the last field, and the only one that may hold a user's words."""
    body = ",".join([address, *map(str, fields)]).encode("ascii")
    if text is not None:
        body += b","
        for byte in text.encode("latin-1", "replace"):
            letter = bytes([byte]) if 32 <= byte < 127 and byte not in _RESERVED else b"^%02X" % byte
            if len(body) + len(letter) + _FRAME_BYTES > MAX_SENTENCE_BYTES:
                break
            body += letter
    return b"$%b*%02X\r\n" % (body, checksum(body))


def time_field(utc: datetime | None) -> str:
    return utc.astimezone(timezone.utc).strftime("%H%M%S.%f")[:9] if utc else ""


def ttm(talker: str, target: Plotted, utc: datetime) -> bytes | None:
    """Without a heading, the bearing is from the bow."""
    seen = target.sighting
    bearing_deg, north = (seen.relative_bearing_deg, "R") if seen.bearing_deg is None else (seen.bearing_deg, "T")
    if bearing_deg is None:
        return None
    miles = max(0.001, (seen.range_m or 0) / METRES_PER_MILE)  # never 0.000, which reads as lost
    motion = _number(seen.speed_m_s, M_S_PER_KNOT, 1), _direction(seen.course_deg), "T"
    approach = _number(seen.cpa_m, METRES_PER_MILE, 2), _number(seen.tcpa_s, 60, 1)
    before = f"{target.number:02d}", f"{miles:.3f}", _direction(bearing_deg), north, *motion, *approach, "N"
    return _named(talker + "TTM", before, target.name, ("T" if target.shown else "L", "", time_field(utc), "A"))


def tll(talker: str, target: Plotted, utc: datetime) -> bytes | None:
    place = target.sighting.position
    if place is None:
        return None
    before = f"{target.number:02d}", _angle(place.latitude, 2, "NS"), _angle(place.longitude, 3, "EW")
    return _named(talker + "TLL", before, target.name, (time_field(utc), "T" if target.shown else "L", ""))


def _named(address: str, before: tuple[str, ...], name: str, after: tuple[str, ...]) -> bytes:
    """Plotters show a name as it comes, escapes and all, so it keeps plain letters only."""
    room = min(_NAME_LETTERS, MAX_SENTENCE_BYTES - len(sentence(address, *before, "", *after)))
    return sentence(address, *before, re.sub(r"[^A-Z0-9]+", " ", name.upper())[: max(0, room)].strip(), *after)


def _number(value: float | None, unit: float, decimals: int) -> str:
    return "" if value is None or abs(value / unit) >= 999 else f"{value / unit:.{decimals}f}"


def _direction(value_deg: float | None) -> str:
    return "" if value_deg is None else f"{round(value_deg, 1) % 360:.1f}"


def _angle(value_deg: float, digits: int, letters: str) -> str:
    whole, rest = divmod(round(abs(value_deg) * 600_000), 600_000)  # rounded first, or 60.0000 minutes appear
    return f"{whole:0{digits}d}{rest / 10_000:07.4f},{letters[value_deg < 0]}"
