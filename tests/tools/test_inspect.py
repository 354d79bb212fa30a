import json

import numpy as np
import pytest

from tests.runtime.capture.rtsp_server import CLIP
from tests.runtime.capture.samples import fff
from tests.runtime.capture.test_live import source_of, working
from thermwatch.runtime.capture.cameras import live
from thermwatch.tools import capture_options
from thermwatch.tools.cli import main
from thermwatch.tools.commands import inspect


def facts(capsys, *arguments):
    assert main(["inspect", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_counts_have_temperatures_only_with_a_scale(tmp_path, capsys):
    np.save(tmp_path / "a.npy", np.array([[30000, 30000, 30000], [30001, 30001, 30598]], np.uint16).repeat(2, 1))
    size = {"width": 6, "height": 2, "frames": 1}
    without = size | {"radiometric": False, "min_c": None, "mean_c": None, "max_c": None}
    assert facts(capsys, tmp_path / "a.npy").items() >= without.items()
    scaled = size | {"radiometric": True, "min_c": 26.85, "mean_c": 27.85, "max_c": 32.83}
    assert facts(capsys, tmp_path / "a.npy", "--kelvin-per-count", 0.01).items() >= scaled.items()


def test_the_text_shows_the_calibration_or_why_there_is_none(tmp_path, capsys):
    (tmp_path / "a.fff").write_bytes(fff(np.full((4, 4), 20000, np.uint16)))
    main(["inspect", str(tmp_path / "a.fff")])
    main(["inspect", str(CLIP)])
    text = capsys.readouterr().out
    assert all(part in text for part in ("34.10 °C", "emissivity 0.95", "750 at 25 a second", "--span-c"))


def test_only_the_first_frame_is_said_to_have_its_size(tmp_path, capsys):
    for name, shape in ("a", (4, 6)), ("b", (8, 10)):
        (tmp_path / f"{name}.fff").write_bytes(fff(np.full(shape, 20000, np.uint16)))
    assert main(["inspect", str(tmp_path)]) == 0
    assert "Frames        2\nFirst frame   6x4, uint16, counts 20000 to 20000\n" in capsys.readouterr().out


def test_a_truncated_video_counts_the_frames_it_has(tmp_path, capsys):
    (tmp_path / "a.mp4").write_bytes(CLIP.read_bytes()[:10000])
    assert 100 < facts(capsys, tmp_path / "a.mp4")["frames"] < 500


def test_a_camera_is_watched_for_its_rate(monkeypatch, capsys):
    monkeypatch.setattr(inspect, "open_named", lambda *_, **__: source_of(working))
    found = facts(capsys, "camera")
    assert found["frames"] is None and 1 < found["fps"] <= 200 and found["width"] == 32


def test_a_missing_camera_is_not_waited_for_for_ever(monkeypatch, capsys):
    monkeypatch.setattr(live, "LOST_AFTER_S", 0)
    monkeypatch.setattr(capture_options, "_PATIENCE_S", 1)
    assert main(["inspect", "/dev/v4l/by-id/usb-not-plugged-in"]) == 2
    assert "no such device" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments", [["absent.png"], [__file__], [str(CLIP), "--fps", "0"], [str(CLIP), "--camera", "x"]]
)
def test_a_mistake_is_one_line(capsys, arguments):
    assert main(["inspect", *arguments]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_every_setting_has_its_option():
    from thermwatch.runtime.capture import CaptureSettings

    assert {option.name for option in inspect.command.params} == {
        "source",
        "as_json",
        *CaptureSettings.__struct_fields__,
    }
