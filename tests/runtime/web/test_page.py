"""The live page in Chromium, on whole runs."""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.runtime.rig import FakeCamera, eventually, read_lines, scene, warm_model, watching
from thermwatch.runtime.alerts import KINDS
from thermwatch.runtime.capture.cameras import live
from thermwatch.runtime.health import frame_rate
from thermwatch.runtime.web.live import LiveRun
from thermwatch.runtime.web.server import WebServer

HOSTILE = "<img src=x onerror=\"document.title='owned'\"></td><script>document.title='owned'</script>"
TOKEN = "correct-horse-battery"


def burning(index):
    return scene(index, ships=(), fire=True)


def alarms(page):
    return page.locator("#alerts li", has_text="OVER TEMPERATURE")


@pytest.fixture(autouse=True)
def _shorter_waits(monkeypatch):
    monkeypatch.setattr(live, "LOST_AFTER_S", 1.5)
    monkeypatch.setattr(frame_rate, "HUNG_AFTER_S", 120)  # a busy machine must not add alerts of its own
    for name, kind in KINDS.items():
        monkeypatch.setitem(KINDS, name, replace(kind, confirm_s=kind.confirm_s / 5))


def test_an_alarm_on_a_phone_from_raising_to_a_lost_camera_and_a_stop(page, warm, tmp_path, listener):
    model, asked = warm_model(tmp_path / "hostile.onnx", HOSTILE), []
    page.on("request", lambda request: asked.append(request.url))
    options = {"model": model, "out": tmp_path / "out", "serial": listener.path, "protocol": "json", "min_fps": 0}
    camera = FakeCamera(lambda index: scene(index, ships=[(6, 20, 60, 8)], fire=True), fps=5)
    with watching(camera.source, **options) as watch, WebServer(LiveRun(watch), "127.0.0.1:0", TOKEN) as server:
        page.goto(f"{server.url}?token={TOKEN}")
        assert page.url == server.url
        expect(page.locator("#status")).to_contain_text("OVER TEMPERATURE")
        expect(page.locator("#facts td").first).to_contain_text(HOSTILE)
        expect(page.locator("#wall .labels")).to_contain_text(HOSTILE)
        expect(page.locator("#alerts")).to_contain_text("<IMG SRC=X")
        expect(page.locator("#health")).to_contain_text("network")
        expect(page.locator("#wall .picture")).to_have_js_property("naturalWidth", 96)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        alarms(page).get_by_role("button", name="Acknowledge").click()
        expect(alarms(page).locator(".when")).to_contain_text("acknowledged")
        eventually(lambda: listener.heard(kind="over_temperature", state="acknowledged"))
        expect(page.locator("#status")).to_contain_text("Acknowledged: OVER TEMPERATURE")

        camera.plugged = False
        expect(page.locator("#status")).to_contain_text("NO CAMERA")
        expect(page.locator("#wall .age")).to_contain_text("OLD PICTURE")
        page.locator("#alerts li", has_text="NO CAMERA").get_by_role("button", name="Acknowledge").click()
        expect(page.locator("#status")).to_contain_text("Acknowledged: NO CAMERA")

        page.locator("li", has_text="OVER TEMPERATURE").get_by_role("link", name="Evidence").click()
        expect(page.locator("#evidence .stored img")).to_have_js_property("naturalWidth", 576)
        assert page.locator("td :not(small), strong *, .labels span *").count() == 0
        assert page.title() != "owned"
        assert all(url.startswith(server.url) for url in asked)
    expect(page.locator("#status")).to_contain_text("NO CONNECTION")
    expect(page.locator("#status")).to_be_in_viewport(ratio=1)
    assert "acknowledged" in [line["state"] for line in read_lines(tmp_path / "out" / "alerts.jsonl")]


def test_a_frozen_camera_is_old_at_once(page, warm, tmp_path):
    camera = FakeCamera(lambda index: scene(index, ships=()), fps=5)
    with (
        watching(camera.source, model=warm, out=tmp_path, min_fps=0) as watch,
        WebServer(LiveRun(watch), "127.0.0.1:0", None) as server,
    ):
        page.goto(server.url)
        expect(page.locator("#status")).to_have_text("Watching, all is well")
        camera.draw = lambda index: scene(0, ships=())
        expect(page.locator("#status")).to_contain_text("OLD PICTURE")  # and not yet CAMERA FROZEN
        expect(page.locator("#facts .age")).to_contain_text("OLD PICTURE")


@pytest.mark.parametrize("acknowledged", [False, True])
def test_an_alarm_that_outlasts_a_restart_is_one_row_with_its_past(page, warm, tmp_path, acknowledged):
    def fires(watch):
        return [alert for alert in watch.dispatcher.listed() if alert.kind == "over_temperature"]

    with watching(FakeCamera(burning, fps=10).source, model=warm, out=tmp_path) as watch:
        (first,) = eventually(lambda: fires(watch))
        if acknowledged:
            watch.acknowledge(first.id)
        time.sleep(1)
    with (
        watching(FakeCamera(burning, fps=10).source, model=warm, out=tmp_path) as watch,
        WebServer(LiveRun(watch), "127.0.0.1:0", None) as server,
    ):
        eventually(lambda: [alert for alert in fires(watch) if alert.evidence != first.evidence])
        page.goto(server.url)
        expect(page.locator("#status")).to_contain_text("OVER TEMPERATURE")
        assert page.locator("li.alert", has_text="OVER TEMPERATURE").count() == 1
        assert f"{first.utc:%Y-%m-%d %H:%M:%S} UTC" in alarms(page).inner_text()
        assert ("acknowledged before" in alarms(page).inner_text()) == acknowledged


def test_a_file_plays_at_its_own_pace_and_ends_as_finished(page, warm, tmp_path):
    np.save(tmp_path / "patrol.npy", [scene(index).counts for index in range(20)])
    options = ["--fps", "4", "--kelvin-per-count", "0.01", "--model", warm, "--web", "--web-address", "127.0.0.1:0"]
    script = "import sys, thermwatch.tools.cli as cli; sys.exit(cli.main())"
    command = [sys.executable, "-c", script, "run", tmp_path / "patrol.npy", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(next(line for line in process.stdout if line.startswith("Live view")).split()[-1])
            expect(page.locator("#status")).to_have_text("Playing a file")
            assert process.wait(60) == 0
            done = next(line for line in process.stdout if line.startswith("Done: 20 frames at"))
        finally:
            process.kill()
    assert float(done.split()[4]) < 4.5
    with page.expect_event("requestfailed", lambda request: request.url.endswith("state.json")):
        pass
    page.wait_for_timeout(200)
    assert page.locator("#status").inner_text() == "Finished"
    assert page.locator(".old").count() == 0
