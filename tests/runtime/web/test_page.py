import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.runtime.rig import FakeCamera, eventually, read_lines, scene, warm_model, watching
from tests.runtime.web.browser import CHROMIUM, chromium
from thermwatch.runtime import load_settings
from thermwatch.runtime.capture import Source
from thermwatch.runtime.watch import Watch
from thermwatch.runtime.web.live import LiveRun
from thermwatch.runtime.web.server import WebServer

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)

HOSTILE = "<img src=x onerror=\"document.title='owned'\"></td><script>document.title='owned'</script>"
TOKEN = "correct-horse-battery"


def burning_beside_a_ship(index):
    return scene(index, ships=[(6, 20, 60, 8)], fire=True)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def expect_loaded(page, selector):
    eventually(lambda: page.locator(selector).first.evaluate("image => image.naturalWidth"))


def test_live_view_on_a_phone_with_a_hostile_class_name(page, warm, tmp_path, listener):
    model, asked = warm_model(tmp_path / "hostile.onnx", HOSTILE), []
    page.on("request", lambda request: asked.append(request.url))
    options = {"model": model, "out": tmp_path / "out", "serial": listener.path, "protocol": "json"}
    camera = FakeCamera(burning_beside_a_ship, fps=10)
    with watching(camera.source, **options) as watch, WebServer(LiveRun(watch), "127.0.0.1:0", TOKEN) as server:
        page.goto(f"{server.url}?token={TOKEN}")
        assert page.url == server.url
        expect(page.locator("#status")).to_contain_text("OVER TEMPERATURE")
        expect(page.locator("#cameras td").nth(1)).to_have_text(HOSTILE)
        expect(page.locator("#alerts")).to_contain_text("<IMG SRC=X")
        expect(page.locator("#health")).to_contain_text("network")
        expect_loaded(page, "#cameras .picture")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        alarm = page.locator("#alerts li", has_text="OVER TEMPERATURE")
        alarm.get_by_role("button", name="Acknowledge").click()
        expect(alarm).to_contain_text("acknowledged")
        expect(alarm.get_by_role("button", name="Acknowledge")).to_be_hidden()
        eventually(lambda: listener.heard(kind="over_temperature", state="acknowledged"))

        alarm.get_by_role("button", name="Evidence").click()
        expect_loaded(page, "dialog .picture")
        assert page.locator("td *, strong *").count() == 0
        assert page.title() != "owned"

        camera.plugged = False
        expect(page.locator("#cameras .note")).to_contain_text("s old")
        assert all(url.startswith(server.url) for url in asked)
    expect(page.locator("#status")).to_contain_text("NO CONNECTION")
    assert "acknowledged" in [line["state"] for line in read_lines(tmp_path / "out" / "alerts.jsonl")]


def test_review_shows_a_finished_run_with_its_hull_plot(page, warm, tmp_path):
    frames = [scene(index, ships=[(6, 20, 60, 8)]) for index in range(10)]
    Watch(load_settings(model=warm, out=tmp_path), {"": Source(frames, name="patrol", fps=10)}).run()
    script = "import sys, thermwatch.tools.cli as cli; sys.exit(cli.main())"
    command = [sys.executable, "-c", script, "review", tmp_path, "--web-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stdout.readline().split()[1])
            expect(page.locator("#journal")).to_contain_text("CONTACT T01")
            expect(page.locator("#health")).to_contain_text("10 frames")
            expect_loaded(page, "#cameras .picture")
            expect_loaded(page, "#cameras .hulls img")
        finally:
            process.terminate()
    assert process.returncode == 0
