import csv
import math
from dataclasses import replace

import numpy as np
import pytest

from tests.runtime.capture.fuzz import flir_seeds, fuzz
from tests.runtime.capture.samples import celsius, fff, jpeg, scene
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source, read_image, why_no_degrees


def frames_of(tmp_path, content, **settings):
    (tmp_path / "file").write_bytes(content)
    return list(open_source(tmp_path / "file", **settings))


def with_air_applied_twice(frame):
    """flyr splits the path at its middle and squares the half's transmission; FLIR's own software does not."""
    conditions = frame.radiometry.conditions
    squared = replace(conditions, distance_m=conditions.distance_m / 2).air_transmission ** 2
    same = replace(conditions, distance_m=1.0, air_model=(1.0, -math.log(squared), 0.0, 0.0, 0.0))
    return replace(frame, radiometry=replace(frame.radiometry, conditions=same))


def test_real_files_differ_from_another_reader_only_by_its_air_model(real_data):
    def error_c(frame):
        degrees = celsius(frame)
        ours = degrees.min(), degrees.mean(), degrees.max(), degrees[len(degrees) // 2, degrees.shape[1] // 2]
        return max(abs(ours - np.array([float(row[f"{name}_c"]) for name in ("min", "mean", "max", "centre")])))

    rows = list(csv.DictReader((real_data / "flir-radiometric" / "expected.csv").read_text().splitlines()))
    assert len(rows) == 19
    for row in rows:
        linear = row["raw_encoding"] == "linear"
        (frame,) = open_source(real_data / "flir-radiometric" / row["file"], kelvin_per_count=0.04 if linear else None)
        assert frame.counts.shape == (int(row["height"]), int(row["width"]))
        as_theirs = frame if linear else with_air_applied_twice(frame)
        print(f"{error_c(frame):.3f} °C, with their air model {error_c(as_theirs):.3f}: {row['file']}")
        assert error_c(frame) < 0.5 and error_c(as_theirs) < 0.01


@pytest.mark.parametrize(("distance_m", "expected_c"), [(1, 34.096), (1000, 37.516)])
@pytest.mark.parametrize("layout", [{}, {"order": "<", "record_order": ">"}, {"png": "swapped"}, {"png": "plain"}])
@pytest.mark.parametrize("in_jpeg", [False, True])
def test_every_layout_gives_the_reference_temperature(tmp_path, distance_m, expected_c, layout, in_jpeg):
    counts = scene(level=20000)
    counts[0, 0] = 20000
    block = fff(counts, distance_m=distance_m, **layout)
    (frame,) = frames_of(tmp_path, jpeg(fff_block=block) if in_jpeg else block)
    assert np.array_equal(frame.counts, counts) and frame.still
    assert celsius(frame)[0, 0] == pytest.approx(expected_c, abs=0.001)


def test_settings_replace_only_the_conditions_they_name(tmp_path):
    (frame,) = frames_of(tmp_path, fff(np.full((4, 4), 20000, np.uint16)), distance_m=1000, kelvin_per_count=0.01)
    assert celsius(frame)[0, 0] == pytest.approx(37.516, abs=0.001)


def test_a_files_own_impossible_range_gives_no_degrees_until_it_is_replaced(tmp_path, caplog):
    content = fff(scene(), distance_m=9000)
    assert frames_of(tmp_path, content)[0].radiometry is None
    assert read_image(tmp_path / "file").radiometry is None
    assert "--distance-m 0" in caplog.text
    assert frames_of(tmp_path, content, distance_m=0)[0].radiometry


def test_a_sequence_keeps_its_clock_and_survives_damage(tmp_path, caplog):
    blocks = [fff(scene(seed=seed), seconds=1e9 + at, fps=4) for seed, at in enumerate((0, 0.25, 0.5, 1.0, 1.25))]
    frames = frames_of(tmp_path, b"".join(blocks))
    assert [frame.time_s for frame in frames] == [0, 0.25, 0.5, 1.0, 1.25] and not caplog.text
    blocks[1], blocks[4] = b"FFF\0" + bytes(999), blocks[4][:-1]
    frames = frames_of(tmp_path, b"".join(blocks))
    assert [frame.time_s for frame in frames] == [0, 0.5, 1.0]
    assert np.array_equal(frames[2].counts, scene(seed=3)) and "truncated or damaged" in caplog.text


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (jpeg(make="DJI"), "DJI Thermal SDK"),
        (jpeg(make="FLIR Systems AB"), "original file"),
        (jpeg(fff_block=fff(scene())[:-50]), "damaged"),
    ],
    ids=["dji", "stripped", "damaged"],
)
def test_a_jpeg_without_readable_temperatures_is_a_picture(tmp_path, caplog, content, reason):
    (frame,) = frames_of(tmp_path, content, span_c=(0, 100))
    assert frame.counts.shape == (30, 40) and frame.radiometry is None
    assert reason in why_no_degrees(frame) and reason in caplog.text


@pytest.mark.parametrize("size", [(32, 24), (4, 4)])
def test_csq_is_named_with_its_remedy(tmp_path, size):
    with pytest.raises(InputError, match=r"CSQ.*Export it as SEQ"):
        frames_of(tmp_path, fff(scene(), size=size, payload=b"\xff\xd8\xff\xf7" + bytes(100)))


def test_a_short_fuzz(tmp_path):
    outcomes, _ = fuzz(flir_seeds(), tmp_path / "case", lambda cases: cases < 1000)
    assert min(outcomes["refused"], outcomes["picture"], outcomes["degrees"]) > 50
