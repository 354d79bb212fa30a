"""Review in Chromium."""

import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.runtime.web.browser import LAPTOP
from tests.runtime.web.stage import alert_of, result_of, ship, staged, write_journal
from thermwatch.runtime.web.finished import FinishedRun
from thermwatch.runtime.web.server import WebServer

V1_RUN = Path(__file__).parents[2] / "released" / "v1" / "run"


def reviewing(folder):
    return WebServer(FinishedRun(folder), "127.0.0.1:0", None)


def long_patrol(count):
    """An alert a minute, each with its end. Every tenth is an alarm, and every second is astern."""
    for id in range(1, count + 1):
        kind, camera = "hot_zone" if id % 10 == 0 else "contact", "stern" if id % 2 == 0 else "bow"
        yield alert_of(id, kind, 60 * id, camera=camera)
        yield alert_of(id, kind, 60 * id + 5, camera=camera, state="lost", active=False)


def test_a_run_of_the_first_release_opens_with_its_picture_and_plot(page):
    script = "import sys, thermwatch.tools.cli as cli; sys.exit(cli.main())"
    command = [sys.executable, "-c", script, "review", V1_RUN, "--web-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stdout.readline().split()[1])
            expect(page.locator("#found li")).to_contain_text("HOT HULL T01 +12K ship")
            expect(page.locator("#evidence .recorded")).to_contain_text("4.2 s")
            expect(page.locator("#health")).to_contain_text("28 frames")
            for picture in (".stored img", ".hulls img"):
                expect(page.locator(picture)).not_to_have_js_property("naturalWidth", 0)
            page.get_by_label("From (seconds)").fill("5")
            page.keyboard.press("Tab")
            expect(page.locator(".count")).to_contain_text("0 of 1 alert,")
        finally:
            process.terminate()
    assert process.returncode == 0


def test_every_alert_is_one_row_and_can_be_reached_by_filter_step_and_address(page, tmp_path):
    page.set_viewport_size(LAPTOP)
    rows, count, title = page.locator("#found li"), page.locator(".count"), page.locator("#evidence h2")
    with reviewing(write_journal(tmp_path, long_patrol(2500))) as server:
        page.goto(server.url)
        expect(page.locator("#also")).to_have_text("250 alarms, 0 warnings, 2,250 cautions")
        expect(count).to_have_text("2,500 alerts, page 1 of 50")
        expect(rows.first).to_contain_text("CONTACT 1")
        expect(rows.first).to_contain_text("22:01:00 UTC · lost at 22:01:05")
        expect(title).to_have_text("HOT HULL 10")
        page.get_by_role("link", name="Later").click()
        expect(rows.first).to_contain_text("CONTACT 51")

        page.get_by_label("Camera").select_option("stern")
        expect(count).to_contain_text("1,250 of 2,500")
        page.get_by_label("Kind").select_option("hot_zone")
        expect(count).to_contain_text("250 of 2,500")
        page.get_by_label("From (UTC)").fill("2027-03-01T23:00")
        page.get_by_label("To (UTC)").fill("2027-03-01T23:20")
        expect(rows.locator("strong")).to_have_text(["HOT HULL 60", "HOT HULL 70", "HOT HULL 80"])

        for step, shown in (("Next", 70), ("Next", 80), ("Previous", 70)):
            page.get_by_role("link", name=step).click()
            expect(title).to_have_text(f"HOT HULL {shown}")
        page.reload()
        expect(title).to_have_text("HOT HULL 70")
        expect(page.get_by_label("To (UTC)")).to_have_value("2027-03-01T23:20")
        page.goto(f"{server.url}#alert=2500")
        expect(count).to_contain_text("page 50 of 50")
        page.goto(f"{server.url}#since=noon")
        expect(count).to_contain_text("This address is wrong")


def test_a_clip_plays_from_ten_seconds_before_to_ten_after(page, tmp_path):
    with staged(tmp_path, result_of()) as stage:
        stage.watch.dispatcher._clips._mode = stage.watch.mode._replace(wall_clock=False)
        for second in range(40):
            stage.results[""] = result_of([ship(1, (second, 50, 60, 10))], time_s=second)
            if second == 15:
                stage.announce(alert_of(1, "hot_zone", second))
            stage.watch.dispatcher.deliver(stage.results[""])
    (folder,) = tmp_path.glob("evidence/*")
    with reviewing(tmp_path) as server:
        page.goto(f"{server.url}#evidence={folder.name}")
        video = page.locator("video")
        expect(video).to_have_js_property("duration", 20.25)
        video.evaluate("video => { video.currentTime = 19.6; return video.play(); }")
        expect(video).to_have_js_property("ended", True)
        assert video.evaluate("video => [video.videoWidth, video.error]") == [320, None]


def test_an_open_review_follows_a_live_run_that_takes_its_address(page, tmp_path):
    with reviewing(V1_RUN) as server:
        url = server.url
        page.goto(url)
        page.get_by_role("link", name="Evidence").click()
    expect(page.locator("#status")).to_have_text("The review has ended")
    with staged(tmp_path, result_of(), address=urlsplit(url).netloc) as stage:
        stage.announce(alert_of(1, "over_temperature"))
        expect(page.locator("#status")).to_have_text("OVER TEMPERATURE 1")
        expect(page.locator("#wall .picture")).to_be_visible()
