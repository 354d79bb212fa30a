"""Reading position and pointing from an autopilot."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime, timezone
from math import asin, atan2, degrees, inf, isfinite
from typing import Any

from ...common.errors import InputError
from .geometry import Attitude, Position
from .receiver import Receiver
from .state import Altitude, Navigation

try:
    from pymavlink.dialects.v20 import common as dialect
except ImportError as error:
    raise InputError('MAVLink needs pymavlink. Install it with: pip install "thermwatch[mavlink]"') from error

__all__ = ["COMPONENT_ID", "MavlinkReceiver", "dialect"]

log = logging.getLogger(__name__)

COMPONENT_ID = dialect.MAV_COMP_ID_ONBOARD_COMPUTER
_USUAL_SYSTEM = 1
_SILENT_S = 10.0  # heartbeats come every second
_SETTLE_S = 1.5
_FIX_FRESH_S = 5.0
_FIRST_REQUEST_S, _REQUEST_EVERY_S = 2.0, 10.0
_MAX_REQUESTS = 30
_RATES_HZ = {
    dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 4,
    dialect.MAVLINK_MSG_ID_ATTITUDE: 10,
    dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: 10,
    dialect.MAVLINK_MSG_ID_SYSTEM_TIME: 1,
    dialect.MAVLINK_MSG_ID_GPS_RAW_INT: 1,
}
_ENOUGH = 0.7  # of the wanted rate


class MavlinkReceiver(Receiver):
    """Follows the autopilot of `system_id`, or else the only one there is. `mav` numbers all that goes out."""

    def __init__(
        self, navigation: Navigation, system_id: int | None = None, port: str = "", prefer: Collection[str] = ()
    ) -> None:
        super().__init__(navigation, port, prefer)
        self.mav = dialect.MAVLink(None, system_id or _USUAL_SYSTEM, COMPONENT_ID)
        self.mav.robust_parsing = True
        self._configured, self._announced = system_id, 0
        self._autopilots: dict[int, tuple[int, float]] = {}  # by system: its component, and its last heartbeat
        self._started_s, self._station_s, self._fix_s = navigation.clock(), -inf, -inf
        self._counted_from_s: float | None = None
        self._request_at_s = inf
        self._arrivals, self._times_asked = Counter[int](), Counter[int]()

    @property
    def system_id(self) -> int:
        return int(self.mav.srcSystem)

    @property
    def settled(self) -> bool:
        """Until a first heartbeat has had time to come, what we send may carry the wrong system id."""
        return bool(self._configured or self._autopilots) or self._navigation.clock() - self._started_s > _SETTLE_S

    def pack(self, message: Any) -> bytes:
        packet = bytes(message.pack(self.mav))
        self.mav.seq = (self.mav.seq + 1) % 256
        return packet

    def receive(self, data: bytes) -> list[Any]:
        messages = [one for one in self.mav.parse_buffer(data) or [] if one.get_type() != "BAD_DATA"]
        now = self._navigation.clock()
        if heartbeats := [message for message in messages if message.get_type() == "HEARTBEAT"]:
            self._choose_autopilot(heartbeats, now)
        # The port may also carry other vehicles' traffic.
        ours = [message for message in messages if message.get_srcSystem() == self.system_id]
        for message in ours:
            if message.get_type() in ("GPS_RAW_INT", "GPS2_RAW") and message.fix_type >= dialect.GPS_FIX_TYPE_3D_FIX:
                self._fix_s = now
        for message in ours:
            self._count(message.get_type())
            self._apply(message, has_fix=now - self._fix_s <= _FIX_FRESH_S)
        return messages

    def fault(self, *, patient: bool = True) -> str | None:
        now = self._navigation.clock()
        alive = self._alive(now)
        if self.system_id in alive or now - self._started_s < (_SILENT_S if patient else _SETTLE_S):
            return None
        if alive:
            systems = " and ".join(map(str, alive[:3]))
            return f"Set system_id: the autopilot on {self._port} is system {systems}, not {self.system_id}."
        if self._autopilots:
            return f"The autopilot on {self._port} has gone silent."
        if now - self._station_s < _SILENT_S:
            return None  # the link goes straight to a ground station
        return f"No autopilot is heard on {self._port}. Check the wires, the baud rate and its MAVLink port."

    def due(self, now: float) -> list[Iterator[bytes]]:
        """Ask for the streams that are missing or slow: an autopilot sends a companion little that is not asked for."""
        if not (self._configured or self._autopilots) and self._navigation.system_id not in (None, self.system_id):
            self.mav.srcSystem = self._navigation.system_id
            self.arrivals += 1
        if self.system_id not in self._alive(now):
            self._counted_from_s = None
            return []
        requests = []
        if self._counted_from_s is None:  # a stream that is fast already must not be slowed down, so measure first
            self._request_at_s = now + _FIRST_REQUEST_S
            self._times_asked.clear()
            self._navigation.system_id = self.system_id
            self.arrivals += 1
        elif now < self._request_at_s:
            return []
        else:
            command = self.system_id, self._autopilots[self.system_id][0], dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 0
            for stream, rate_hz in _RATES_HZ.items():
                slow = self._arrivals[stream] < _ENOUGH * rate_hz * (now - self._counted_from_s)
                # A vehicle with no gimbal refuses, and should not be asked for the rest of the flight.
                self._times_asked[stream] = self._times_asked[stream] + 1 if slow else 0
                if 0 < self._times_asked[stream] <= _MAX_REQUESTS:
                    requests.append(self.mav.command_long_encode(*command, stream, 1e6 / rate_hz, 0, 0, 0, 0, 0))
            self._request_at_s = now + _REQUEST_EVERY_S
        self._counted_from_s = now
        self._arrivals.clear()
        return [map(self.pack, requests)] if requests else []

    def _alive(self, now: float) -> list[int]:
        return sorted(system for system, (_, at_s) in self._autopilots.copy().items() if now - at_s < _SILENT_S)

    def _choose_autopilot(self, heartbeats: list[Any], now: float) -> None:
        for beat in heartbeats:
            if beat.type == dialect.MAV_TYPE_GCS:
                self._station_s = now
            elif beat.autopilot != dialect.MAV_AUTOPILOT_INVALID and beat.get_srcSystem():
                self._autopilots[beat.get_srcSystem()] = beat.get_srcComponent(), now
        # Once a second vehicle has been heard, the one that is left may be the wrong one.
        if self._configured is None and self._autopilots:
            self.mav.srcSystem = next(iter(self._autopilots)) if len(self._autopilots) == 1 else _USUAL_SYSTEM
        if len(self._autopilots) != self._announced and self._announced < 2:
            self._announced = len(self._autopilots)
            if self.system_id not in self._autopilots or (self._announced > 1 and self._configured is None):
                systems = " and ".join(map(str, sorted(self._autopilots)[:3]))
                text = "On %s there is an autopilot with system id %s, and we are system %d. Check system_id."
                log.warning(text, self._port, systems, self.system_id)
            elif self._configured is None:
                log.info("Following the autopilot with system id %d on %s.", self.system_id, self._port)

    def _apply(self, message: Any, *, has_fix: bool) -> None:
        navigation, kind = self._navigation, message.get_type()
        # A gimbal may send an ATTITUDE of its own.
        if kind == "ATTITUDE" and message.get_srcComponent() != dialect.MAV_COMP_ID_AUTOPILOT1:
            return
        if message.get_msgId() in _RATES_HZ:
            self._arrivals[message.get_msgId()] += 1
        autopilot = self._instrument(f"autopilot {self.system_id}")
        match kind:
            # Without a fix an autopilot goes on sending zeros, or an estimate that drifts.
            case "GLOBAL_POSITION_INT" if has_fix:
                if (message.lat or message.lon) and abs(message.lat) <= 90e7 and abs(message.lon) <= 180e7:
                    navigation.position.set(Position(message.lat / 1e7, message.lon / 1e7), autopilot)
                    navigation.velocity.set((message.vx / 100, message.vy / 100), autopilot)
                    navigation.altitude.set(Altitude(message.alt / 1000, message.relative_alt / 1000), autopilot)
            case "ATTITUDE":
                attitude = Attitude(*map(degrees, (message.yaw, message.pitch, message.roll)))
                if all(map(isfinite, attitude)):
                    navigation.attitude.set(attitude, autopilot)
                    navigation.heading_deg.set(attitude.yaw % 360, autopilot)
            case "GIMBAL_DEVICE_ATTITUDE_STATUS":
                w, x, y, z = message.q
                if abs(w * w + x * x + y * y + z * z - 1) < 0.01:
                    from_north = message.flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME or (
                        message.flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_LOCK
                        and not message.flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME
                    )
                    self._set_gimbal(message, _attitude(w, x, y, z), from_north=bool(from_north))
            case "MOUNT_ORIENTATION":
                self._set_gimbal(message, Attitude(message.yaw, message.pitch, message.roll), from_north=False)
            # Before its first fix an autopilot counts from 1970, which is no fault.
            case "SYSTEM_TIME" if 10**15 < message.time_unix_usec < 2**33 * 10**6:
                navigation.set_time(datetime.fromtimestamp(message.time_unix_usec / 1e6, timezone.utc), autopilot)

    def _set_gimbal(self, message: Any, attitude: Attitude, *, from_north: bool) -> None:
        heading = 0.0 if from_north else self._navigation.heading_deg.get()
        if heading is not None and all(map(isfinite, attitude)):
            name = f"gimbal {message.get_srcComponent()}.{getattr(message, 'gimbal_device_id', 0)}"
            self._navigation.gimbal.set(attitude._replace(yaw=attitude.yaw + heading), self._instrument(name))


def _attitude(w: float, x: float, y: float, z: float) -> Attitude:
    rise = 2 * (w * y - z * x) / (w * w + x * x + y * y + z * z)
    if abs(rise) > 0.999999:  # straight down or up, where yaw and roll are one and the same turn
        return Attitude(degrees(2 * atan2(z, w)), 90.0 if rise > 0 else -90.0, 0.0)
    yaw = atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    roll = atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
    return Attitude(degrees(yaw), degrees(asin(rise)), degrees(roll))
