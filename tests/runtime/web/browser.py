"""Headless Chromium. Retake the manual's screenshot with: python -m tests.runtime.web.browser docs/live-view.png"""

import shutil
import sys
import tempfile
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.runtime.rig import FakeCamera, eventually, watching
from thermwatch.runtime.web.live import LiveRun
from thermwatch.runtime.web.server import WebServer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*_QUIET, "--disable-sync", "--no-first-run"])


def _photograph_the_demo(path):
    from thermwatch.datasets.simulator import DEMO_FPS, demo_frames

    frames = list(demo_frames())[-20:]
    there_and_back = frames + frames[-2:0:-1]
    camera = FakeCamera(lambda index: there_and_back[index % len(there_and_back)], DEMO_FPS)
    camera.source.name = "Simulated camera"
    mounting = {"platform": "fixed", "horizontal_fov_deg": 24, "yaw_deg": 40, "height_m": 12}
    mounting |= {"latitude": 50.77, "longitude": -1.1}
    with (
        tempfile.TemporaryDirectory() as out,
        chromium() as browser,
        watching(camera.source, out=out, min_fps=0, mounting=mounting) as watch,
        WebServer(LiveRun(watch), "127.0.0.1:0", None) as server,
    ):
        eventually(lambda: any(alert.kind == "hot_zone" for alert in watch.dispatcher.listed()), 120)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.goto(server.url)
        time.sleep(3)
        page.screenshot(path=path)


if __name__ == "__main__":
    _photograph_the_demo(sys.argv[1])
