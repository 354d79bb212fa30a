from math import cos, radians, sin, tan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pynmeagps import bearing, haversine
from scipy.spatial.transform import Rotation

from thermwatch.runtime.frame import Frame
from thermwatch.runtime.navigation import Navigation, Position, Sighting
from thermwatch.runtime.navigation.geometry import Attitude, destination, range_over_water_m
from thermwatch.runtime.navigation.settings import Mounting
from thermwatch.runtime.navigation.state import Altitude
from thermwatch.runtime.targets import Box, Target

FRAME = Frame(np.zeros((512, 640), np.uint8))
CENTRED = Box(310, 250, 20, 6)  # its waterline is in the middle of the picture


def placed(sighting):
    return sighting.bearing_deg, sighting.range_m


class Vehicle:
    def __init__(self, heading=None, attitudes=()):
        self.now = 0.0
        self.navigation = Navigation(lambda: self.now)
        for attitude in attitudes:
            self.now += 0.1
            self.navigation.attitude.set(attitude)
            self.navigation.gimbal.set(attitude)
        if heading is not None:
            self.navigation.heading_deg.set(heading)

    def sight(self, box=CENTRED, afloat=True, age_s=0.0, **mounting):
        mounting = Mounting(**{"platform": "vehicle", "horizontal_fov_deg": 50, "yaw_deg": 0, "height_m": 5} | mounting)
        return self.navigation.view(
            mounting, FRAME, [Target("ship", box, 1, None, afloat=afloat, track=1)], age_s
        ).sight(1)


@pytest.mark.parametrize(
    ("height_m", "depression_deg", "slant_m"),
    [(5, 1, 287), (5, 0.3, 967), (5, 0.2, 1475), (5, 0.1, 3288), (120, 5, 1378)],
)
def test_range_allows_for_the_curve_of_the_earth(height_m, depression_deg, slant_m):
    assert range_over_water_m(height_m, depression_deg) == pytest.approx(slant_m * cos(radians(depression_deg)), abs=1)


def test_there_is_no_range_above_the_horizon():
    assert range_over_water_m(5, 0.066) is None
    assert range_over_water_m(5, 0.068) > 7000


@given(st.floats(-85, 85), st.floats(-180, 180), st.floats(1, 359))
def test_a_destination_lies_at_its_bearing_and_range(latitude, longitude, bearing_deg):
    end = destination(Position(latitude, longitude), bearing_deg, 5000)
    points = latitude, longitude, end.latitude, end.longitude
    assert haversine(*points, radius=6371) == pytest.approx(5, abs=1e-3)
    assert bearing(*points) == pytest.approx(bearing_deg, abs=0.01)
    assert abs(end.longitude) <= 180


@given(st.floats(0, 359), st.floats(-8, 8), st.floats(-8, 8), st.floats(-180, 180), st.sampled_from([0, 90, 180]))
def test_a_boat_projected_into_a_tilted_camera_is_found_where_it_was(heading, pitch, roll, yaw, camera_roll):
    bearing_deg, range_m = heading + yaw + 6, 300
    boat = [range_m * cos(radians(bearing_deg)), range_m * sin(radians(bearing_deg)), 100]
    carrier, camera = Rotation.from_euler("ZYX", [[heading, pitch, roll], [yaw, -18, camera_roll]], degrees=True)
    ahead, right, below = (carrier * camera).inv().apply(boat)
    x, y = np.array([right, below]) / ahead * 320 / tan(radians(25)) + (320, 256)
    vehicle = Vehicle(heading, [Attitude(0, pitch, roll)] * 2)
    sighting = vehicle.sight(Box(x - 1, y - 1, 2, 2), yaw_deg=yaw, tilt_deg=18, roll_deg=camera_roll, height_m=100)
    assert (sighting.bearing_deg - bearing_deg + 180) % 360 == pytest.approx(180, abs=0.1)
    assert sighting.range_m == pytest.approx(range_m, rel=0.01)


def test_only_what_is_known_is_given():
    level = [Attitude(0, 0, 0)] * 2
    assert Navigation().view(None, FRAME, []).sight(1, CENTRED) is None
    assert placed(Vehicle(None, level).sight(tilt_deg=5)) == (None, 57.2)  # a range needs no heading
    assert placed(Vehicle(90, level).sight(tilt_deg=5, yaw_deg=None)) == (None, 57.2)
    assert placed(Vehicle(90).sight(tilt_deg=5)) == (90, None)
    assert Vehicle(90).sight(tilt_deg=45) is None
    vehicle = Vehicle(90, level)
    assert placed(vehicle.sight(tilt_deg=5)) == (90, 57.2)
    assert placed(vehicle.sight(tilt_deg=5, afloat=False)) == (90, None)
    assert placed(vehicle.sight(tilt_deg=5, height_m=None)) == (90, None)
    assert placed(vehicle.sight(Box(310, 400, 20, 112), tilt_deg=5)) == (90, None)
    vehicle.navigation.position.set(Position(0, 0))
    assert vehicle.sight(tilt_deg=5).position == Position(0, 0.000514)


def test_a_range_is_withheld_when_the_pointing_is_not_good_enough():
    steady = Vehicle(0, [Attitude(0, 0, 0)] * 2)
    assert steady.sight(tilt_deg=0.2, pointing_error_deg=0.1).range_m is None
    assert steady.sight(tilt_deg=2, pointing_error_deg=0.1).range_m == pytest.approx(143, abs=1)
    pitching = Vehicle(0, [Attitude(0, 1, 0), Attitude(0, 0, 0)])
    assert pitching.sight(tilt_deg=2, pointing_error_deg=0.1).range_m is None


def test_pointing_goes_stale():
    vehicle = Vehicle(90, [Attitude(0, 0, 0)] * 2)
    vehicle.now += 1
    assert placed(vehicle.sight(tilt_deg=5)) == (90, None)
    assert vehicle.sight(platform="gimbal") is None
    vehicle.now += 1
    assert vehicle.sight(tilt_deg=5) == Sighting(relative_bearing_deg=0)


def test_a_panning_gimbal_is_read_at_the_moment_of_the_frame():
    vehicle = Vehicle(None, [Attitude(yaw, -45, 0) for yaw in (10, 20, 30, 40)])
    vehicle.navigation.altitude.set(Altitude(500, 500))
    sighting = vehicle.sight(platform="gimbal", height_m=None, water_level_m=400, age_s=0.2)
    assert placed(sighting) == (20, 100)
