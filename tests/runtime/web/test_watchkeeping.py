"""The live page in Chromium, on frames and alerts that are set by hand."""

import re
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.runtime.web.browser import LAPTOP, PHONE
from tests.runtime.web.stage import alert_of, result_of, ship, staged
from thermwatch.runtime import load_settings
from thermwatch.runtime.navigation.view import Identity, Sighting

SHIPS = [ship(1, (10, 20, 50, 12), 12), ship(2, (90, 50, 50, 12), -8), ship(3, (30, 95, 50, 12))]


def contrast(locator):
    """WCAG's ratio between the brightest and the darkest of an element's pixels, as the screen shows them."""
    shown = cv2.imdecode(np.frombuffer(locator.screenshot(), np.uint8), cv2.IMREAD_COLOR) / 255
    luminance = np.where(shown > 0.04045, ((shown + 0.055) / 1.055) ** 2.4, shown / 12.92) @ [0.0722, 0.7152, 0.2126]
    return (luminance.max() + 0.05) / (luminance.min() + 0.05)


@pytest.mark.parametrize("size", [PHONE, LAPTOP])
def test_evidence_has_its_time_and_an_address_and_hides_no_alarm(page, tmp_path, size):
    page.set_viewport_size(size)
    hot = [ship(track, (10, 24 * track, 60, 10), 20 - track) for track in (1, 2, 3, 4)]
    with staged(tmp_path, result_of(hot)) as stage:
        stage.announce(alert_of(1, "hot_zone", 65, track=4))
        page.goto(stage.url)
        page.get_by_role("link", name="Evidence").click()
        page.reload()
        expect(page.locator("#evidence .recorded")).to_have_text("RECORDED, not live: 2027-03-01 22:01:05 UTC")
        expect(page.locator("#evidence .hulls img").first).to_have_attribute("src", re.compile("hull-4.svg"))
        assert page.locator("#evidence .hulls img").count() == 4
        expect(page.locator("#wall")).to_be_hidden()

        page.mouse.wheel(0, 500)
        stage.announce(alert_of(2, "over_temperature", 70))
        expect(page.locator("#status")).to_have_text("OVER TEMPERATURE 2")
        page.locator("#status").click(trial=True)  # nothing covers it
        page.get_by_role("link", name="Back to live").click()
        expect(page.locator("#wall")).to_be_visible()


@pytest.mark.parametrize("link", ["slow", "hung"])
def test_a_picture_that_comes_late_is_marked_with_its_table_and_plot(page, tmp_path, link):
    with staged(tmp_path, result_of(SHIPS, size_hw=(512, 640), grain=0.009)) as stage:
        assert 20_000 < len(stage.picture(0).jpeg) < 40_000  # as small as a calm sea's
        page.goto(stage.url)
        expect(page.locator("#status")).to_have_text("Watching, all is well")
        network = page.context.new_cdp_session(page)
        usual = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        if link == "slow":
            network.send("Network.emulateNetworkConditions", usual | {"downloadThroughput": 16_000})
        else:
            page.route("**/picture.json", lambda route: None)
        expect(page.locator("#status")).to_contain_text("OLD PICTURE")
        for _ in range(6):  # it does not flicker as the next one comes
            for part in ("#wall .veil", "#facts table", "#facts .hulls"):
                assert page.locator(part).evaluate("node => getComputedStyle(node).opacity") == "0.3"
            page.wait_for_timeout(400 if link == "slow" else 0)
        stage.announce(alert_of(1, "hot_zone"))
        expect(page.locator("#status")).to_have_text("HOT HULL 1")
        if link == "slow":
            network.send("Network.emulateNetworkConditions", usual)
            expect(page.locator(".old")).to_have_count(0)


@pytest.mark.parametrize("ended", [False, True])
def test_two_taps_acknowledge_one_alarm_and_a_failure_is_told(page, tmp_path, ended):
    with staged(tmp_path, result_of()) as stage:
        for id in (1, 2):
            stage.announce(alert_of(id, "hot_zone", state="cleared" if ended else "raised", active=not ended))
        page.goto(stage.url)
        button = page.locator("#alerts .acknowledge").first
        expect(button).to_be_enabled()
        box = button.bounding_box()
        for _ in range(2):
            page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            page.wait_for_timeout(600)
        expect(button).to_have_text("Acknowledged")
        waiting = [alert.id for alert in stage.watch.dispatcher.listed() if alert.needs_acknowledgement]
        assert waiting == [1]

        page.route("**/acknowledge/*", lambda route: route.abort())
        page.get_by_role("button", name="Acknowledge", exact=True).click()
        expect(page.get_by_role("alert").filter(has_text="NOT acknowledged")).to_be_visible()
        expect(page.get_by_role("button", name="Acknowledge", exact=True)).to_be_enabled()


def test_an_alarm_that_arrives_under_the_finger_is_not_acknowledged_unseen(page, tmp_path):
    with staged(tmp_path, result_of()) as stage:
        stage.announce(alert_of(1, "hot_zone"))
        page.goto(stage.url)
        expect(page.locator("#alerts .acknowledge")).to_be_enabled()
        page.evaluate("""new MutationObserver(() => document.querySelector("#alerts .acknowledge").click())
            .observe(document.getElementById("alerts"), { childList: true })""")
        stage.announce(alert_of(2, "over_temperature"))
        expect(page.locator("#alerts li", has_text="OVER TEMPERATURE").locator(".acknowledge")).to_be_enabled()
        assert not any(alert.acknowledged for alert in stage.watch.dispatcher.listed())


def test_two_cameras_are_in_view_and_the_alarming_one_is_marked_and_named(page, tmp_path):
    name = "starboard-quartr"
    with staged(tmp_path, result_of(SHIPS, "bow"), result_of(SHIPS, name)) as stage:
        stage.announce(alert_of(1, "over_temperature", camera=name, text=f"OVER TEMPERATURE T01 +250K {name} BRG 123"))
        page.goto(stage.url)
        expect(page.locator(".camera.alarm figcaption")).to_have_text(f"{name}OVER TEMPERATURE")
        for size in (PHONE, LAPTOP):
            page.set_viewport_size(size)
            for seen in (*page.locator(".camera").all(), page.locator(".acknowledge").first):
                expect(seen).to_be_in_viewport(ratio=0.99)
            for text in ("#status", ".camera.alarm figcaption"):
                assert page.locator(text).evaluate("it => it.scrollHeight <= it.clientHeight + 1")
                assert page.locator(text).evaluate("it => it.scrollWidth <= it.clientWidth")


def test_at_night_all_is_red_and_legible_and_priorities_differ(page, tmp_path):
    page.set_viewport_size(LAPTOP)
    with staged(tmp_path, result_of(SHIPS)) as stage:
        for id, kind in enumerate(("hot_zone", "cold_zone", "contact"), 1):
            stage.announce(alert_of(id, kind, track=id))
        page.goto(stage.url)
        page.get_by_role("button", name="Night").click()
        page.reload()
        expect(page.locator("#facts .hulls img")).to_have_count(2)
        texts = ("#status", "#alerts .caution .when", "#alerts .warning strong", "#facts th", ".labels .cold")
        for selector in (*texts, "#facts .hulls img"):
            assert contrast(page.locator(selector).first) >= 4.5, selector
        for selector in (".marks .cold", ".marks .normal", ".marks .hot"):
            assert contrast(page.locator(selector)) >= 4, selector
        edges = page.locator("#alerts li").evaluate_all("rows => rows.map(it => getComputedStyle(it).borderLeftStyle)")
        assert edges == ["solid", "dashed", "dotted"]
        assert page.locator("#alerts .badge").all_inner_texts() == ["ALARM", "WARNING", "CAUTION"]
        blue, green, red = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR).max((0, 1))
        assert blue < 64 and green < 100 and red > 200


def test_any_token_works_as_pasted_and_a_changed_one_is_asked_for(page, tmp_path):
    first, second = "a+b/c=d&e%41<f>+correct", "changed#in+port&%20"
    with staged(tmp_path / "one", result_of(), token=first) as stage:
        page.goto(f"{stage.url}?token={first}")
        expect(page.locator("#status")).to_have_text("Watching, all is well")
    with staged(tmp_path / "two", result_of(), token=second, address=urlsplit(stage.url).netloc):
        expect(page.locator("#status")).to_contain_text("the token has changed")
        expect(page.get_by_label("Open the new link")).to_be_visible()
        assert page.reload().status == 403
        page.get_by_label("Token").fill(second)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("#status")).to_have_text("Watching, all is well")


def test_bearing_range_and_name_are_on_the_picture_in_the_table_and_on_the_plan(page, tmp_path):
    name = "<b>MAUD</b>"
    sightings = {1: Sighting(90.0, 1389.0, ais=Identity(235000001, name)), 2: Sighting(100.4, no_ais=True)}
    with staged(tmp_path, result_of(SHIPS[:2], sightings=sightings, heading_deg=80)) as stage:
        page.goto(stage.url)
        expect(page.locator(".labels")).to_contain_text(f"T01 {name} 090° 0.75 NM")
        expect(page.locator("#facts tbody tr")).to_contain_text([f"{name}090°0.75 NM", "NO AIS100°"])
        expect(page.locator("#plan h2")).to_have_text("Plan: north up, outer ring 1 NM")
        east, south = page.evaluate(
            "['cx', 'cy'].map(at => document.querySelector('#plan .target circle')[at].baseVal.value)"
        )
        assert (east, south) == pytest.approx((75, 0), abs=0.01)
        expect(page.locator("#plan .bearing")).to_have_count(1)
        expect(page.locator("#plan .own")).to_have_attribute("transform", "rotate(80)")
        picture = np.frombuffer(stage.picture(0).jpeg, np.uint8)
        assert cv2.imdecode(picture, cv2.IMREAD_UNCHANGED).shape == (128, 160)  # grey, with nothing drawn into it


def test_a_drawn_zone_is_copied_as_lines_that_load(page, tmp_path):
    page.context.grant_permissions(["clipboard-read"])
    existing = [{"box": [0, 0, 20, 20], "camera": "bow"}]
    with staged(tmp_path, result_of(camera="bow"), result_of(camera="stern"), ignore=existing) as stage:
        page.goto(stage.url)
        expect(page.locator(".old")).to_have_count(0)
        expect(page.locator(".marks .ignored")).to_have_count(1)
        page.get_by_role("button", name="Draw ignore zone").nth(1).click()
        frame = page.locator(".drawing .frame")
        scale = frame.bounding_box()["width"] / 160
        for x, y in [(40, 64), (120, 64), (5, 5), (158, 126)]:
            frame.click(position={"x": (x + 0.5) * scale, "y": (y + 0.5) * scale})
            if x == 5:
                page.get_by_role("button", name="Undo").click()
        page.get_by_role("button", name="Copy").click()
        lines = page.evaluate("navigator.clipboard.readText()")
    (tmp_path / "boat.toml").write_text(f'[cameras.stern]\nsource = "0"\n{lines}')
    (zone,) = load_settings(tmp_path / "boat.toml").alerts.ignore
    assert zone.camera == "stern"
    np.testing.assert_allclose(zone.corners, [(40, 64), (120, 64), (159, 127)], atol=1)
