"""Reading NMEA 0183, as real instruments write it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from functools import reduce
from operator import xor

from .geometry import Attitude, Position
from .state import Navigation

MAX_LINE_BYTES = 512  # the standard says 82, and real instruments go well past that

# Searched for, so that a tag block or noise may come first. Without a checksum a sentence is not believed.
_SENTENCE = re.compile(rb"\$([A-OQ-Z0-9][A-Z0-9]{4},[^$*\x00-\x1f\x7f-\xff]*)\*([0-9A-Fa-f]{2})")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_NO_FIX_MODES = ("N", "E", "M", "S")  # none, estimated, entered by hand, simulated


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


class NmeaReceiver:
    """Keeps the navigation readings up to date from a stream of bytes."""

    def __init__(self, navigation: Navigation) -> None:
        self._navigation = navigation
        self._partial = b""

    def lines(self, data: bytes) -> list[bytes]:
        """The lines that these bytes complete."""
        *lines, partial = re.split(rb"[\r\n]", self._partial + data)
        self._partial = partial[-MAX_LINE_BYTES:]
        return [line[-MAX_LINE_BYTES:] for line in lines if line]

    def read(self, line: bytes) -> list[list[str]]:
        """Take what the line says about navigation, and give each sound sentence as its type followed by its fields."""
        bodies = [body for body, stated in _SENTENCE.findall(line) if checksum(body) == int(stated, 16)]
        sentences = [body.decode()[2:].split(",") for body in bodies]
        for fields in sentences:
            with suppress(ValueError):
                self._apply(fields)
        return sentences

    def receive(self, data: bytes) -> list[list[str]]:
        return [fields for line in self.lines(data) for fields in self.read(line)]

    def due(self, now: float) -> list[Iterator[bytes]]:
        """NMEA instruments talk unasked."""
        return []

    def _apply(self, fields: list[str]) -> None:
        navigation = self._navigation
        match fields:
            case ["RMC", time, "A", lat, north, lon, east, _, _, date, variation, variation_east, *mode]:
                if mode and mode[0] in _NO_FIX_MODES:
                    return
                navigation.position.set(_position(lat, north, lon, east))
                if variation:
                    navigation.variation_deg.set(_easterly(variation, variation_east))
                utc = datetime.strptime(f"{date} {time[:6]}", "%d%m%y %H%M%S")
                navigation.satellite_time.set(utc.replace(tzinfo=timezone.utc))
            case ["GGA", _, lat, north, lon, east, "1" | "2" | "3" | "4" | "5" | "9", *_]:
                navigation.position.set(_position(lat, north, lon, east))
            case ["GLL", lat, north, lon, east, _, "A", *mode] if not mode or mode[0] not in _NO_FIX_MODES:
                navigation.position.set(_position(lat, north, lon, east))
            case ["HDT", heading, "T"] | ["THS", heading, "A"]:
                navigation.gyro_deg.set(_number(heading, 0, 360) % 360)
                navigation.heading_deg.set(_number(heading, 0, 360) % 360)
            case ["HDG", heading, deviation, deviation_east, variation, variation_east]:
                correction = _easterly(variation, variation_east) if variation else navigation.variation_deg.get()
                # A gyro or satellite compass on the same line is the better instrument.
                if correction is not None and navigation.gyro_deg.get() is None:
                    correction += _easterly(deviation, deviation_east) if deviation else 0
                    navigation.heading_deg.set((_number(heading, 0, 360) + correction) % 360)
            case ["XDR", *groups]:
                # HEEL and TRIM are left alone: sailing instruments average them, and do not agree on their signs.
                angles = {
                    name.upper(): value
                    for sensor, value, unit, name in zip(*(groups[i::4] for i in range(4)), strict=False)
                    if (sensor, unit) == ("A", "D")
                }
                pitch, roll = angles.get("PTCH", angles.get("PITCH", "")), angles.get("ROLL", "")
                navigation.attitude.set(Attitude(0, _number(pitch, -90, 90), _number(roll, -180, 180)))


def _number(text: str, low: float, high: float) -> float:
    if not _NUMBER.fullmatch(text) or not low <= float(text) <= high:
        raise ValueError(text)
    return float(text)


def _signed(value: float, letter: str, positive: str, negative: str) -> float:
    if letter not in (positive, negative):
        raise ValueError(letter)
    return value if letter == positive else -value


def _easterly(text: str, letter: str) -> float:
    return _signed(_number(text, 0, 180), letter, "E", "W")


def _degrees(text: str, limit: int) -> float:
    whole, minutes = divmod(_number(text, 0, limit * 100), 100)
    if minutes >= 60:
        raise ValueError(text)
    return round(whole + minutes / 60, 7)


def _position(latitude: str, north: str, longitude: str, east: str) -> Position:
    return Position(_signed(_degrees(latitude, 90), north, "N", "S"), _signed(_degrees(longitude, 180), east, "E", "W"))
