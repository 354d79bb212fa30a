"""Reading NMEA 0183, as real instruments write it."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timezone
from functools import reduce
from operator import xor

from .ais import AisReader
from .geometry import Attitude, Position
from .measurement import Rank
from .plausibility import could_move, could_turn
from .receiver import Lines, Receiver
from .state import Navigation
from .traffic import M_S_PER_KNOT, velocity

MAX_LINE_BYTES = 512  # the standard says 82, and real instruments go well past that

# Searched for, so that a tag block or noise may come first. Without a checksum a sentence is not believed.
_SENTENCE = re.compile(rb"[$!]([A-Z0-9]{4,6},[^$!*\x00-\x1f\x7f-\xff]*)\*([0-9A-Fa-f]{2})")
_NUMBER = re.compile(r" *[+-]?(\d+\.?\d*|\.\d+)")
# HEEL and TRIM are left alone: sailing instruments average them, and do not agree on their signs.
_XDR_ANGLE = re.compile(r"(?:[A-Z0-9]+_)?(PTCH|PITCH|ROLL)([#_ -]?[A-Z]?\d*)")
_XDR_PAIR_S = 0.5
_NO_FIX_MODES = ("N", "E", "M", "S")  # none, estimated, entered by hand, simulated
_TALKER_RANKS = {"HE": Rank.GYRO, "HC": Rank.MAGNETIC}


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


class NmeaReceiver(Receiver):
    def __init__(self, navigation: Navigation, port: str = "", prefer: Collection[str] = ()) -> None:
        super().__init__(navigation, port, prefer)
        self.lines = Lines(MAX_LINE_BYTES).feed
        self._ais = AisReader(navigation)
        self._angles: dict[tuple[str, bool], tuple[float, float]] = {}  # by sensor and whether it is roll: time, value
        self._seatex_heading = self._seatex_attitude = True  # whether a Seatex sensor vouches for them

    def read(self, line: bytes) -> list[list[str]]:
        """Take what the line says about navigation, and give each sound sentence as its type followed by its fields."""
        sentences = []
        for body, stated in _SENTENCE.findall(line):
            if checksum(body) != int(stated, 16):
                continue
            address, *rest = body.decode().split(",")
            self._count(address)
            fields = [address if address[0] == "P" else address[2:], *rest]
            sentences.append(fields)
            with suppress(ValueError):
                if not (self._read_fix(address[:2], fields) or self._read_heading(address, fields)):
                    self._read_attitude(address, fields)
        return sentences

    def receive(self, data: bytes) -> list[list[str]]:
        return [fields for line in self.lines(data) for fields in self.read(line)]

    def _read_fix(self, talker: str, fields: list[str]) -> bool:
        """The sentences of one talker are one receiver's."""
        match fields:
            case ["RMC", time, "A", lat, north, lon, east, knots, course, date, *rest] if _is_fix(rest[2:]):
                self._set_position(talker, lat, north, lon, east)
                self._set_velocity(talker, knots, course)
                if len(rest) > 1 and rest[0]:
                    with suppress(ValueError):
                        self._navigation.variation_deg.set(_easterly(*rest[:2]), self._instrument(talker))
                utc = datetime.strptime(f"{date} {time[:6]}", "%d%m%y %H%M%S")
                self._navigation.set_time(utc.replace(tzinfo=timezone.utc), self._instrument(talker))
            case ["GGA", _, lat, north, lon, east, "1" | "2" | "3" | "4" | "5" | "9", *_]:
                self._set_position(talker, lat, north, lon, east)
            case ["GLL", lat, north, lon, east, _, "A", *mode] if _is_fix(mode):
                self._set_position(talker, lat, north, lon, east)
            case ["GNS", _, lat, north, lon, east, modes, *_] if set(modes) & set("ADPRF"):  # a letter for each system
                self._set_position(talker, lat, north, lon, east)
            case ["VTG", course, "T", _, _, knots, "N", *rest] if _is_fix(rest[2:]):
                self._set_velocity(talker, knots, course)
            case ["VDM" | "VDO", _, _, _, _, _, _]:
                self._ais.read(fields, self._instrument(f"{talker}VDO", Rank.SECOND_HAND))
            case _:
                return False
        return True

    def _read_heading(self, address: str, fields: list[str]) -> bool:
        match fields:
            case ["HDT", heading, "T"] | ["THS", heading, "A"]:
                self._set_heading(address, heading, _TALKER_RANKS.get(address[:2], Rank.ORDINARY))
            case ["HDG", heading, deviation, deviation_east, variation, variation_east]:
                magnetic = _number(heading, 0, 360) + (_easterly(deviation, deviation_east) if deviation else 0)
                self._set_magnetic(address, magnetic, _easterly(variation, variation_east) if variation else None)
            case ["HDM", heading, "M"]:
                self._set_magnetic(address, _number(heading, 0, 360))
            case ["VHW", heading, "T", *_] if heading:
                self._set_heading(address, heading, Rank.SECOND_HAND)
            case ["VHW", _, _, heading, "M", *_]:
                self._set_magnetic(address, _number(heading, 0, 360), rank=Rank.SECOND_HAND)
            case _:
                return False
        return True

    def _read_attitude(self, address: str, fields: list[str]) -> None:
        """All of these count bow up and starboard down as positive."""
        match fields:
            case ["XDR", *groups]:
                for sensor, value, unit, name in zip(*(groups[i::4] for i in range(4)), strict=False):
                    if (sensor, unit) == ("A", "D") and (angle := _XDR_ANGLE.fullmatch(name.upper())):
                        self._pair(address + angle[2], angle[1] == "ROLL", _number(value, -180, 180))
            case ["PASHR", time, heading, "T", roll, pitch, *_] if not time.isalpha():
                self._set_motion(address, heading, pitch, roll)
            case ["PFEC", "GPatt", heading, pitch, roll, *_] | ["PSAT", "HPR", _, heading, pitch, roll, *_]:
                self._set_motion(address, heading, pitch, roll)
            case ["PRDID", pitch, roll, heading, *_]:  # it does not say which north it means
                self._set_motion(address, heading, pitch, roll, Rank.SECOND_HAND)
            case ["PSXN", "20", _, _, heading_quality, attitude_quality]:
                self._seatex_heading, self._seatex_attitude = heading_quality != "2", attitude_quality != "2"
            case ["PSXN", "23", roll, pitch, heading, *_]:
                self._set_motion(address, heading * self._seatex_heading, pitch * self._seatex_attitude, roll)

    def _set_position(self, talker: str, latitude: str, north: str, longitude: str, east: str) -> None:
        place = _signed(_degrees(latitude, 90), north, "N", "S"), _signed(_degrees(longitude, 180), east, "E", "W")
        if any(place):  # zero for both is how some receivers fill an empty fix
            self._navigation.position.set(Position(*place), self._instrument(talker), could_move)

    def _set_velocity(self, talker: str, knots: str, course: str) -> None:
        with suppress(ValueError):
            speed_kn = _number(knots, 0, 400)
            course_deg = 0.0 if speed_kn < 0.5 and not course else _number(course, 0, 360)  # at rest there is none
            self._navigation.velocity.set(velocity(speed_kn * M_S_PER_KNOT, course_deg), self._instrument(talker))

    def _set_heading(self, address: str, heading: str, rank: Rank) -> None:
        self._navigation.heading_deg.set(_number(heading, 0, 360) % 360, self._instrument(address, rank), could_turn)

    def _set_magnetic(
        self, address: str, magnetic_deg: float, variation_deg: float | None = None, rank: Rank = Rank.MAGNETIC
    ) -> None:
        if (heading := self._navigation.true_heading_deg(magnetic_deg, variation_deg)) is not None:
            self._navigation.heading_deg.set(heading, self._instrument(address, rank), could_turn)

    def _set_motion(self, address: str, heading: str, pitch: str, roll: str, rank: Rank = Rank.ORDINARY) -> None:
        with suppress(ValueError):
            self._set_heading(address, heading, rank)
        attitude = Attitude(0, _number(pitch, -90, 90), _number(roll, -180, 180))
        self._navigation.attitude.set(attitude, self._instrument(address))

    def _pair(self, sensor: str, is_roll: bool, value_deg: float) -> None:
        """Pitch and roll may come in a sentence each."""
        now = self._navigation.clock()
        self._angles = {key: one for key, one in list(self._angles.items())[-8:] if now - one[0] <= _XDR_PAIR_S}
        if other := self._angles.pop((sensor, not is_roll), None):
            pitch, roll = (other[1], value_deg) if is_roll else (value_deg, other[1])
            if abs(pitch) <= 90:
                self._navigation.attitude.set(Attitude(0, pitch, roll), self._instrument(sensor))
        else:
            self._angles[sensor, is_roll] = now, value_deg


def _is_fix(mode: list[str]) -> bool:
    """Older receivers give no mode."""
    return not mode or mode[0] not in _NO_FIX_MODES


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
