"""Against the real OpenCPN, judged by what it draws. The picture is left in its folder as chart.png."""

import re
import shutil
import time
from math import cos, radians, sin
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageGrab

from tests.peers.boat import OWN, instruments, program, run_demo, send
from tests.runtime.navigation.talker import sentence
from tests.runtime.rig import eventually, read_lines

PLOTTER, OURS, DISPLAY = 10_110, 10_111, ":77"
WINDOW = 0, 0, 896, 560  # OpenCPN takes 70 % of the screen
PX_PER_M = 0.04 / cos(radians(OWN.latitude))  # the scale in opencpn.conf is at the equator
RADAR = sentence("RATTM,00,1.2,340.0,T,8.0,270.0,T,,,N,RADAR 00,T,,120000.00,A")


def look():
    """The window, and the middle of each green disc below its toolbar: that is how a radar's target is drawn."""
    time.sleep(0.5)
    try:
        picture = ImageGrab.grab(WINDOW, xdisplay=DISPLAY)
    except OSError:
        return Image.new("RGB", (1, 1)), []
    green = cv2.inRange(np.asarray(picture), (80, 200, 60), (130, 255, 110))
    green[:45, -90:] = 0  # the lamp of the GPS
    _, _, stats, middles = cv2.connectedComponentsWithStats(green)
    return picture, sorted(tuple(at) for at, size in zip(middles[1:], stats[1:, 4], strict=True) if size > 100)


def on_chart(bearing_deg, range_m):
    return np.array([sin(radians(bearing_deg)), -cos(radians(bearing_deg))]) * range_m * PX_PER_M


def test_the_demos_ship_is_on_the_chart_beside_a_radar_target_that_stays(peer_folder, tmp_path):
    # OpenCPN waits at a notice unless its settings name this very build.
    binary = Path(shutil.which("opencpn")).read_bytes().replace(b"\0\0\0", b"")
    version, date = (re.search(one, binary)[0].decode() for one in (rb"5\.\d\d\.\d+", rb"20[2-9]\d-\d\d-\d\d"))
    settings = Path(__file__).with_name("opencpn.conf").read_text()
    (tmp_path / ".opencpn").mkdir()
    (tmp_path / ".opencpn/opencpn.conf").write_text(settings.replace("@VERSION@", f"Version {version} Build {date}"))
    links = [{"address": f"udp://127.0.0.1:{PLOTTER}"}, {"address": f"udp-listen://:{OURS}", "send": False}]

    with program(["Xvfb", DISPLAY, "-screen", "0", "1280x800x24", "-nolisten", "tcp"], tmp_path / "xvfb.log"):
        eventually(lambda: look()[0].width > 1)
        plotter = program(["opencpn", "--no_opengl"], tmp_path / "opencpn.log", HOME=str(tmp_path), DISPLAY=DISPLAY)
        with plotter, instruments(PLOTTER, OURS):
            # The radar then falls silent, so that nothing would repair its target.
            (radar,) = eventually(lambda: send(PLOTTER, RADAR) or look()[1], 120)
            run_demo(tmp_path / "out", links=links)
            time.sleep(3)
            picture, discs = look()
    picture.quantize(64).save(peer_folder / "chart.png", optimize=True)

    assert len(discs) == 2
    assert discs[0] == pytest.approx(radar, abs=1)
    # The last sentence went out at some time in the last seconds.
    frames = read_lines(tmp_path / "out/frames.jsonl")[-50:]
    places = [
        on_chart(one["bearing_deg"], one["range_m"]) for line in frames for one in line["targets"] if one.get("range_m")
    ]
    drawn = np.subtract(discs[1], radar) + on_chart(340, 1.2 * 1852)
    assert np.linalg.norm(places - drawn, axis=1).min() < 4
