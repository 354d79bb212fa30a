import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.capture.samples import PLANCK, celsius
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source, why_no_degrees
from thermwatch.runtime.capture.radiometry.planck import LONG_WAVE, Conditions, PlanckCurve, PlanckRadiometry
from thermwatch.runtime.frame import LinearScale


@pytest.fixture
def read(tmp_path):
    def one_value(value, dtype, **settings):
        np.save(tmp_path / "frame.npy", np.full((8, 8), value, dtype))
        return next(iter(open_source(tmp_path / "frame.npy", **settings)))

    return one_value


@pytest.mark.parametrize(("distance_m", "transmission"), [(1, 0.99394), (1000, 0.78609)])
def test_air_transmission(distance_m, transmission):
    assert Conditions(distance_m=distance_m).air_transmission == pytest.approx(transmission, abs=1e-5)


@pytest.mark.parametrize(
    ("value", "dtype", "settings", "expected_c"),
    [
        (30000, np.uint16, {"kelvin_per_count": 0.01}, 26.85),
        (-5.5, np.float64, {"kelvin_per_count": 1, "kelvin_offset": 273.15}, -5.5),
        (51, np.uint8, {"span_c": (-10, 40)}, 0),
        (20000, np.uint16, {"planck": PLANCK, "emissivity": 0.95, "distance_m": 1}, 34.096),
    ],
)
def test_declared_scales(read, value, dtype, settings, expected_c):
    assert celsius(read(value, dtype, **settings))[0, 0] == pytest.approx(expected_c, abs=0.001)


@pytest.mark.parametrize(
    ("value", "dtype", "settings", "remedy"),
    [
        (30000, np.uint16, {}, "--kelvin-per-count"),
        (30000, np.uint16, {"span_c": (0, 50)}, "--kelvin-per-count"),
        (30000, np.uint16, {"emissivity": 0.9}, "--kelvin-per-count"),
        (300.0, np.float32, {}, "--kelvin-offset"),
        (200, np.uint8, {"kelvin_per_count": 1.5}, "--span-c"),
    ],
)
def test_degrees_are_never_invented(read, caplog, value, dtype, settings, remedy):
    frame = read(value, dtype, **settings)
    assert frame.radiometry is None and remedy in why_no_degrees(frame)
    assert (remedy in caplog.text) == bool(settings)


def test_a_window_and_a_grey_surface_are_undone_for_a_linear_camera(read):
    def radiance(celsius):
        return 1 / np.expm1(1438.8 / (celsius + 273.15))

    seen = 0.8 * (0.9 * radiance(80) + 0.1 * radiance(-20)) + 0.2 * radiance(5)
    conditions = {"emissivity": 0.9, "reflected_c": -20, "window_transmission": 0.8, "window_c": 5}
    frame = read(1438.8 / np.log1p(1 / seen), np.float32, kelvin_per_count=1, **conditions)
    assert celsius(frame)[0, 0] == pytest.approx(80, abs=0.001)


@given(st.floats(230, 700), st.floats(0.3, 1), st.floats(0, 1500), st.floats(0.5, 1), st.booleans())
def test_counts_and_kelvin_are_inverse(kelvin, emissivity, distance_m, window, linear):
    conditions = Conditions(emissivity=emissivity, distance_m=distance_m, window_transmission=window)
    sensor = {"curve": LONG_WAVE, "scale": LinearScale(0.01)} if linear else {"curve": PlanckCurve(*PLANCK)}
    radiometry = PlanckRadiometry(conditions=conditions, **sensor)
    assert radiometry.kelvin(np.array(radiometry.counts(kelvin))) == pytest.approx(kelvin, abs=0.005)
    every_count = radiometry.kelvin(np.arange(0, 65536, 51, np.uint16))
    assert np.isfinite(every_count).all() and (np.diff(every_count) >= 0).all()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"kelvin_per_count": 0.01, "distance_m": 1500, "air_c": 35, "humidity_percent": 90}, "transmission of -0.08"),
        ({"kelvin_per_count": 0.01, "distance_m": 1500, "air_c": 25, "humidity_percent": 80}, "transmission of 0.48"),
        ({"emissivity": 95}, "--emissivity"),
        ({"kelvin_per_count": float("nan")}, "--kelvin-per-count"),
        ({"span_c": (50, 0)}, "colder end first"),
        ({"span_c": (0, 50), "kelvin_per_count": 1}, "only one"),
        ({"planck": PLANCK[::-1]}, "R1, R2, B, F, O"),
        ({"kelvin_per_cont": 1}, "kelvin_per_cont"),
    ],
)
def test_settings_out_of_range_are_refused(read, settings, reason):
    with pytest.raises(InputError, match=reason):
        read(30000, np.uint16, **settings)
