"""Every profile, on the bytes of its format, through the system calls of Video4Linux."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.runtime.capture.boson_port import BosonPort
from tests.runtime.capture.samples import celsius, scene
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import CaptureSettings, open_source, read_image, why_no_degrees
from thermwatch.runtime.capture.cameras import v4l2
from thermwatch.runtime.capture.cameras.live import CameraAwayError
from thermwatch.runtime.capture.cameras.profiles import bundled_profiles, load_profile
from thermwatch.runtime.frame import LinearScale

FIRST_FRAME = """
import json, sys
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture.cameras import v4l2
from thermwatch.runtime.capture import open_source, write_frame
v4l2._VIDEO_MAJOR = 1  # that of /dev/zero, which the stand-in driver takes over
try:
    with open_source("/dev/zero", **json.loads(sys.argv[2])) as source:
        write_frame(sys.argv[1], next(iter(source)))
except InputError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("v4l2") / "driver.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("v4l2_driver.c")], check=True)
    return library


@pytest.fixture
def camera(driver, tmp_path):
    def first_frame(modes, delivered, *, padding=0, spoils=False, **settings):
        whole = delivered.tobytes().ljust(1 << 20, b"\0")
        (tmp_path / "frames").write_bytes((bytes(1 << 20) if spoils else whole) * 3 + whole)
        environment = {"LD_PRELOAD": str(driver), "CAMERA_MODES": modes, "CAMERA_FRAMES": str(tmp_path / "frames")}
        environment |= {"CAMERA_PADDING": str(padding)} | ({"CAMERA_SPOILS": "1"} if spoils else {})
        command = [sys.executable, "-c", FIRST_FRAME, tmp_path / "frame.tif", json.dumps(settings)]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=30)
        assert (done.returncode, done.stderr) == (0, "")
        if done.stdout:
            raise InputError(done.stdout)
        return read_image(tmp_path / "frame.tif")

    return first_frame


def lepton_telemetry(rows=2, width=160, tlinear=1, fine=1, shutter=3):
    words = np.zeros(rows * width, np.uint16)
    words[[0, 3, 160 + 48, 160 + 49]] = 0x000E, shutter << 4, tlinear, fine
    return words.reshape(rows, width)


def display_video(height, width):
    """YUYV words: a ramp of brightness in the low byte, no colour in the high one."""
    return np.tile(0x8000 + np.linspace(16, 235, width).astype(np.uint16), (height, 1))


@pytest.mark.parametrize(
    ("modes", "size_hw", "telemetry_rows", "gain", "kelvin_per_count"),
    [
        ("YUYV:640x512,Y16 :640x514,Y16 :640x512", (512, 640), 0, 0, 0.01),
        ("YUYV:640x512,Y16 :320x258", (256, 320), 2, 1, 0.02),
    ],
)
def test_boson(camera, modes, size_hw, telemetry_rows, gain, kelvin_per_count):
    counts = scene(*size_hw)
    delivered = np.vstack([np.zeros((telemetry_rows, size_hw[1]), np.uint16), counts])
    with BosonPort(gain) as port:
        frame = camera(modes, delivered, camera="boson", control_port=port.name)
    assert np.array_equal(frame.counts, counts)
    assert frame.radiometry == LinearScale(kelvin_per_count)


@pytest.mark.parametrize(("size_hw", "rows", "fine"), [((120, 160), 2, 1), ((60, 80), 3, 0)])
def test_lepton(camera, size_hw, rows, fine):
    (height, width), counts = size_hw, scene(*size_hw)
    modes = f"UYVY:{width}x{height},Y16 :{width}x{height},Y16 :{width}x{height + rows}"
    frame = camera(modes, np.vstack([counts, lepton_telemetry(rows, width, fine=fine)]), camera="lepton")
    assert np.array_equal(frame.counts, counts)
    assert frame.radiometry == LinearScale(0.01 if fine else 0.1)


@pytest.mark.parametrize("profile", ["p2pro", "tc001"])
def test_infiray_counts_lie_under_the_picture(camera, profile):
    counts = scene(192, 256, level=19200)
    frame = camera("YUYV:256x192,YUYV:256x384", np.vstack([display_video(192, 256), counts]), camera=profile)
    assert np.array_equal(frame.counts, counts)
    assert np.median(celsius(frame)) == pytest.approx(26.85, abs=0.03)


def test_a_sensor_that_is_starting_up_is_not_evidence(camera):
    assert camera("YUYV:256x384", np.full((384, 256), 0x8000, np.uint16), camera="p2pro").ffc


@pytest.mark.parametrize("profile", ["y16", None])
def test_generic_16_bits_are_not_temperatures(camera, profile):
    counts = scene(288, 384)
    frame = camera("YUYV:384x288,Y16 :384x288", counts, camera=profile)
    assert np.array_equal(frame.counts, counts)
    assert frame.radiometry is None


@pytest.mark.parametrize(
    ("modes", "size_hw"), [("Y16 :640x512,Y16 :640x480", (512, 640)), ("YUYV:384x288,YUYV:640x480", (288, 384))]
)
def test_an_unknown_camera_keeps_its_own_size(camera, modes, size_hw):
    assert camera(modes, display_video(*size_hw)).counts.shape == size_hw


def test_spoiled_and_half_filled_buffers_are_not_frames_and_padding_is_not_picture(camera):
    counts = scene(120, 160)
    frame = camera("Y16 :160x120", np.pad(counts, ((0, 0), (0, 32))), padding=64, spoils=True)
    assert np.array_equal(frame.counts, counts) and not frame.ffc


@pytest.mark.parametrize("label", ["UYVY", "NV12", "GREY", "MJPG"])
def test_other_kinds_of_display_video(camera, label):
    ramp = np.tile(np.linspace(0, 255, 160).astype(np.uint8), (120, 1))
    delivered = {
        "UYVY": display_video(120, 160).byteswap(),
        "NV12": np.vstack([display_video(120, 160), np.full((60, 160), 128)]).astype(np.uint8),
        "GREY": ramp,
        "MJPG": cv2.imencode(".jpg", ramp)[1],
    }[label]
    np.testing.assert_allclose(camera(f"{label}:160x120", delivered).counts, ramp, atol=2)


@pytest.mark.parametrize("profile", ["8bit", None])
def test_generic_8_bits_with_a_locked_span(camera, profile):
    frame = camera("YUYV:320x240", display_video(240, 320), camera=profile, span_c=(0, 100))
    assert frame.counts.shape == (240, 320)
    assert (celsius(frame).min(), celsius(frame).max()) == pytest.approx((0, 100), abs=0.01)


@pytest.mark.parametrize(
    ("settings", "modes", "reason"),
    [
        ({"camera": "boson"}, "YUYV:640x512", "fell back to YUYV"),
        ({"camera": "lepton"}, "UYVY:160x120", "fell back to UYVY"),
        ({"camera": "y16"}, "YUYV:320x240", "fell back to YUYV"),
        ({"camera": "p2pro"}, "YUYV:256x192", "without the counts"),
        ({"camera": "tc001"}, "YUYV:640x480", "expects 256x384"),
        ({"gain": "low"}, "Y16 :320x240", "only on a Boson"),
        ({"kelvin_per_count": 0.01}, "YUYV:320x240", "8-bit display video"),
    ],
)
def test_the_silent_fall_back_to_display_video_is_refused(camera, settings, modes, reason):
    with BosonPort() as port, pytest.raises(InputError, match=reason):
        camera(modes, display_video(512, 640), control_port=port.name, **settings)


@pytest.mark.parametrize("name", [name for name, profile in bundled_profiles().items() if profile.bits == 16])
def test_a_driver_that_accepts_16_bits_and_converts_anyway_is_refused(name):
    with pytest.raises(InputError, match="display video"):
        load_profile(name).unpack("camera", np.zeros((120, 160, 3), np.uint8))


@pytest.mark.parametrize("on_top", [False, True])
@pytest.mark.parametrize("filler", [0, 60000])
def test_telemetry_is_removed_from_either_end_of_a_saved_frame(tmp_path, on_top, filler):
    counts, rows = scene(120, 160), np.full((2, 160), filler, np.uint16)
    np.save(tmp_path / "raw.npy", np.vstack([rows, counts] if on_top else [counts, rows]))
    (frame,) = open_source(tmp_path / "raw.npy", camera="lepton", kelvin_per_count=0.01)
    assert np.array_equal(frame.counts, counts)
    assert frame.radiometry == LinearScale(0.01) and not frame.ffc


def test_byte_pairs_saved_from_opencv_are_read_as_words(tmp_path):
    words = np.vstack([display_video(192, 256), scene(192, 256)])
    np.save(tmp_path / "raw.npy", words.view(np.uint8).reshape(384, 256, 2))
    assert np.array_equal(next(iter(open_source(tmp_path / "raw.npy", camera="TC001"))).counts, words[192:])


def test_lepton_telemetry_overrules_a_declared_scale_and_marks_the_shutter(tmp_path):
    states = [{}, {"fine": 0}, {"tlinear": 0}, {"shutter": 2}]
    np.save(tmp_path / "raw.npy", [np.vstack([scene(120, 160), lepton_telemetry(**state)]) for state in states])
    frames = list(open_source(tmp_path / "raw.npy", camera="lepton", kelvin_per_count=0.01))
    assert [frame.radiometry for frame in frames] == [LinearScale(0.01), LinearScale(0.1), None, LinearScale(0.01)]
    assert "TLinear is off" in why_no_degrees(frames[2])
    assert [frame.ffc for frame in frames] == [False, False, False, True]


def test_a_profile_of_ones_own(tmp_path):
    path = tmp_path / "mine.toml"
    lines = ['description = "Mine"', "sizes = [[32, 22]]", "telemetry_rows = 2", "kelvin_per_count = 0.04"]
    path.write_text("\r\n".join(lines), "utf-8-sig")
    frame, _ = load_profile(str(path)).unpack("camera", scene(24, 32))
    assert (frame.counts.shape, frame.radiometry) == ((22, 32), LinearScale(0.04))
    for text, reason in (("kelvin_per_cont = 0.04", "kelvin_per_cont"), ("", "description")):
        path.write_text(text)
        with pytest.raises(InputError, match=reason):
            load_profile(str(path))
    with pytest.raises(InputError, match="boson, lepton"):
        load_profile("bosom")


def test_a_stable_name_is_resolved_anew_and_its_camera_recognised(tmp_path, monkeypatch):
    usb = tmp_path / "usb" / "1-2"
    for folder in (usb / "1-2:1.0", usb / "1-2:1.2" / "tty" / "ttyACM7", tmp_path / "class" / "video4"):
        folder.mkdir(parents=True)
    (usb / "idVendor").write_text("09cb\n")
    (usb / "idProduct").write_text("4007\n")
    (tmp_path / "class" / "video4" / "device").symlink_to(usb / "1-2:1.0")
    opened, ports, real = [], [], v4l2.VideoDevice
    monkeypatch.setattr(v4l2, "_SYSFS", tmp_path / "class")
    monkeypatch.setattr(v4l2, "BosonControl", lambda find_port, _: ports.append(find_port()))
    monkeypatch.setattr(v4l2, "VideoDevice", lambda device: opened.append(device.name) or real(device))
    for node in ("video0", "video4"):
        (tmp_path / node).touch()
        (tmp_path / "thermal").unlink(missing_ok=True)
        (tmp_path / "thermal").symlink_to(tmp_path / node)
        with pytest.raises(CameraAwayError):
            next(v4l2.connect_camera(tmp_path / "thermal", None, CaptureSettings()))
    assert (opened, ports) == (["video0", "video4"], ["/dev/ttyACM7"])
