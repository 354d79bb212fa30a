"""Reading position and pointing from an autopilot."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone
from math import asin, atan2, degrees, inf, isfinite
from typing import Any

from ...common.errors import InputError
from .geometry import Attitude, Position
from .state import Navigation

try:
    from pymavlink.dialects.v20 import common as dialect
except ImportError as error:
    raise InputError('MAVLink needs pymavlink. Install it with: pip install "thermwatch[mavlink]"') from error

__all__ = ["COMPONENT_ID", "MavlinkReceiver", "dialect"]

COMPONENT_ID = dialect.MAV_COMP_ID_ONBOARD_COMPUTER
_REQUEST_EVERY_S = 10.0
_MAX_REQUESTS = 30
_PLAUSIBLE_UNIX_S = range(1_600_000_000, 2**33)  # before its first fix an autopilot counts from 1970


class MavlinkReceiver:
    """Keeps the navigation readings up to date from a stream of bytes. `mav` numbers all that goes out on its port."""

    def __init__(self, navigation: Navigation, system_id: int) -> None:
        self._navigation, self._system_id = navigation, system_id
        self.mav = dialect.MAVLink(None, system_id, COMPONENT_ID)
        self.mav.robust_parsing = True
        self._autopilot: int | None = None
        self._requested_s = -inf
        self._times_asked = Counter[int]()

    def pack(self, message: Any) -> bytes:
        packet = bytes(message.pack(self.mav))
        self.mav.seq = (self.mav.seq + 1) % 256
        return packet

    def receive(self, data: bytes) -> list[Any]:
        messages: list[Any] = self.mav.parse_buffer(data) or []
        for message in messages:
            # The port may also carry other vehicles' traffic.
            if message.get_srcSystem() == self._system_id:
                self._apply(message)
        return messages

    def due(self, now: float) -> list[Iterator[bytes]]:
        """Ask for the streams that are missing: on a companion's port, some autopilots send only what is asked for."""
        if self._autopilot is None or now - self._requested_s < _REQUEST_EVERY_S:
            return []
        navigation = self._navigation
        streams = (
            (dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT, 0.25, navigation.position.get()),
            (dialect.MAVLINK_MSG_ID_ATTITUDE, 0.1, navigation.attitude.get()),
            (dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS, 0.1, navigation.gimbal.get()),
            (dialect.MAVLINK_MSG_ID_SYSTEM_TIME, 10.0, navigation.utc()),
        )
        command = self._system_id, self._autopilot, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 0
        requests = [
            self.mav.command_long_encode(*command, stream, period_s * 1e6, 0, 0, 0, 0, 0)
            for stream, period_s, value in streams
            if value is None and self._times_asked[stream] < _MAX_REQUESTS
        ]
        # A vehicle with no gimbal refuses, and should not be asked for the rest of the flight.
        for stream, _, value in streams:
            self._times_asked[stream] = self._times_asked[stream] + 1 if value is None else 0
        self._requested_s, self._autopilot = now, None  # until its next heartbeat
        return [map(self.pack, requests)]

    def _apply(self, message: Any) -> None:
        navigation = self._navigation
        match message.get_type():
            case "HEARTBEAT" if message.autopilot != dialect.MAV_AUTOPILOT_INVALID:
                self._autopilot = message.get_srcComponent()
            case "GLOBAL_POSITION_INT":
                # Zero for both is how an autopilot without a fix fills the message.
                if (message.lat or message.lon) and abs(message.lat) <= 90e7 and abs(message.lon) <= 180e7:
                    navigation.position.set(Position(message.lat / 1e7, message.lon / 1e7))
                    navigation.altitude_m.set(message.alt / 1000)
            # A gimbal may send an ATTITUDE of its own.
            case "ATTITUDE" if message.get_srcComponent() == dialect.MAV_COMP_ID_AUTOPILOT1:
                attitude = Attitude(*map(degrees, (message.yaw, message.pitch, message.roll)))
                if all(map(isfinite, attitude)):
                    navigation.attitude.set(attitude)
                    navigation.heading_deg.set(attitude.yaw % 360)
            case "GIMBAL_DEVICE_ATTITUDE_STATUS":
                w, x, y, z = message.q
                if abs(w * w + x * x + y * y + z * z - 1) < 0.01:
                    from_north = message.flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME or (
                        message.flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_LOCK
                        and not message.flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME
                    )
                    self._set_gimbal(_attitude(w, x, y, z), from_north=bool(from_north))
            case "MOUNT_ORIENTATION":
                self._set_gimbal(Attitude(message.yaw, message.pitch, message.roll), from_north=False)
            case "SYSTEM_TIME" if message.time_unix_usec // 10**6 in _PLAUSIBLE_UNIX_S:
                navigation.satellite_time.set(datetime.fromtimestamp(message.time_unix_usec / 1e6, timezone.utc))

    def _set_gimbal(self, attitude: Attitude, *, from_north: bool) -> None:
        heading = 0.0 if from_north else self._navigation.heading_deg.get()
        if heading is not None and all(map(isfinite, attitude)):
            self._navigation.gimbal.set(attitude._replace(yaw=attitude.yaw + heading))


def _attitude(w: float, x: float, y: float, z: float) -> Attitude:
    rise = 2 * (w * y - z * x) / (w * w + x * x + y * y + z * z)
    if abs(rise) > 0.999999:  # straight down or up, where yaw and roll are one and the same turn
        return Attitude(degrees(2 * atan2(z, w)), 90.0 if rise > 0 else -90.0, 0.0)
    yaw = atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    roll = atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
    return Attitude(degrees(yaw), degrees(asin(rise)), degrees(roll))
