import base64
import csv
import json
import re
import shutil
from datetime import timedelta
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest

from tests.runtime.rig import FakeCamera, eventually, scene, watching
from tests.runtime.web.stage import START, alert_of, result_of, ship, write_journal
from thermwatch.runtime import load_settings
from thermwatch.runtime.capture import Source
from thermwatch.runtime.navigation import Position
from thermwatch.runtime.navigation.view import Identity, Sighting
from thermwatch.runtime.output.evidence import save_evidence
from thermwatch.runtime.output.logbook import Logbook, Stretch
from thermwatch.runtime.patrol import report
from thermwatch.runtime.patrol.history import read_stories
from thermwatch.runtime.patrol.patrol import read_patrol
from thermwatch.runtime.watch import Watch, camera, supervisor
from thermwatch.tools.cli import main

V1_RUN = Path(__file__).parents[2] / "released" / "v1" / "run"
NAME = '=HYPERLINK("x"),<script>\n'


def evidence_of(alert):
    return f"evidence/{alert.id:06d}-20270301T220000Z-{alert.kind}" if alert.kind in ("hot_zone", "cold_zone") else None


def log(folder, first_s, last_s, *, blind=(), wrong_clock=(), boot_s=0, longitude=-1.1):
    """Due north at a mile in 600 s."""
    logbook = Logbook(folder)
    for second in range(first_s, last_s + 1):
        utc = START + timedelta(seconds=second - 1e8 * (second in wrong_clock))
        here = Position(50 + second / 36_000, longitude(second) if callable(longitude) else longitude)
        logbook.note(
            Stretch(camera="", utc=utc, time_s=second - boot_s, watching=second not in blind, own_position=here)
        )
    logbook.close()


def written(folder, suffix, *options):
    out = folder.parent / f"{folder.name}-report{suffix}"
    assert main(["report", str(folder), "--out", str(out), *options]) == 0
    return out.read_text(encoding="utf-8-sig")


def gaps(folder):
    coverage = read_patrol(folder).coverage
    return [(gap.start_s - coverage.start_s, gap.end_s - coverage.start_s, gap.cause) for gap in coverage.gaps]


@pytest.fixture
def patrol(tmp_path):
    """Half an hour, in which the camera is lost, then covered, and the computer restarts."""
    folder = tmp_path / "run"
    named = Sighting(90.0, 926.0, Position(50.02, -1.09), ais=Identity(2350001, NAME))
    alerts = [
        alert_of(1, "camera_lost", 101),
        alert_of(1, "camera_lost", 162, state="cleared", active=False),
        alert_of(2, "contact", 200, sighting=Sighting(88.0)),
        alert_of(2, "contact", 210, state="updated", text=f"CONTACT {NAME}", sighting=named),
        alert_of(3, "camera_blinded", 300),
        alert_of(3, "camera_blinded", 330, state="cleared", active=False),
        alert_of(4, "hot_zone", 500, track=1, delta_k=-12.0, sighting=named),
        alert_of(4, "hot_zone", 1200, text="BEFORE RESTART HOT HULL 4"),
        alert_of(4, "hot_zone", 1230, state="acknowledged", acknowledged=True, text="BEFORE RESTART HOT HULL 4"),
    ]
    write_journal(folder, alerts, evidence_of)
    save_evidence(folder / evidence_of(alerts[-1]), result_of([ship(1, (10, 50, 90, 15), 12)]), durable=False)
    log(folder, 0, 600, blind=range(100, 160), wrong_clock=range(40))
    log(folder, 1200, 1800, boot_s=1100)
    return folder


def test_every_gap_is_found_with_its_cause_whatever_the_clock_did(patrol):
    assert gaps(patrol) == [
        (100, 162, "no frames were judged; NO CAMERA"),
        (300, 330, "CAMERA BLINDED"),
        (600, 1200, "thermwatch was not running"),
    ]
    assert read_patrol(patrol).coverage.watched_s == {"": 1800 - 62 - 30 - 600}


def test_the_page_holds_the_whole_patrol_and_needs_no_other_file(patrol):
    html = written(patrol, ".html")
    for told in ("18 min 28 s, with 3 gaps", "2.0 NM", "1 alarm, 0 warnings, 1 contact, 2 faults", "22:08:20 UTC"):
        assert told in html
    assert "090° 0.50 NM 50°01.200\N{PRIME}N 001°05.400\N{PRIME}W" in html
    assert "acknowledged at 22:20:30" in html
    assert html.count("<polyline") == 2
    assert [source[:15] for source in re.findall(r'(?:src|href)="(.*?)"', html)] == [
        "data:image/svg+",
        "data:image/jpeg",
    ]
    assert "<script" not in html and "&lt;script&gt;" in html


def test_a_still_is_named_though_it_has_a_date(tmp_path):
    stills = [alert_of(1, "hot_zone", file="bow.jpg", still=True), alert_of(2, "contact", 60, file="a.jpg", still=True)]
    html = written(write_journal(tmp_path, [*stills, alert_of(3, "contact", 120, file="patrol.seq")]), ".html")
    assert re.findall(r">2027-03-01 (.*?)<td>CONTACT", html) == ["22:01:00 UTC, a.jpg", "22:02:00 UTC"]
    assert "2027-03-01 22:00:00 UTC, bow.jpg" in html


def test_names_stay_text_in_csv_and_geojson(patrol):
    rows = list(csv.DictReader(written(patrol, ".csv").splitlines(keepends=True)))
    assert [row["kind"] for row in rows] == ["camera_lost", "contact", "camera_blinded", "hot_zone"]
    assert (rows[1]["name"], rows[1]["bearing_deg"], rows[3]["delta_k"]) == (f"'{NAME}", "88.0", "-12.0")
    track, *alerts = json.loads(written(patrol, ".geojson"))["features"]
    assert [line[0] for line in track["geometry"]["coordinates"]] == [[-1.1, 50], [-1.1, pytest.approx(50 + 1 / 30)]]
    assert (alerts[3]["geometry"]["coordinates"], alerts[3]["properties"]["name"]) == ([-1.09, 50.02], NAME)
    assert [alert["properties"]["point_is"] for alert in alerts[2:]] == ["own_ship", "target"]


def test_a_track_across_180_degrees_does_not_go_round_the_world(tmp_path):
    write_journal(tmp_path, [])
    log(tmp_path, 0, 600, longitude=lambda second: (359.99 + second / 30_000) % 360 - 180)
    assert "<dd>1.2 NM" in written(tmp_path, ".html")
    (track,) = json.loads(written(tmp_path, ".geojson"))["features"]
    assert [{point[0] > 0 for point in line} for line in track["geometry"]["coordinates"]] == [{True}, {False}]


def test_since_and_until_choose_a_patrol(patrol, capsys):
    html = written(patrol, ".html", "--since", "2027-03-01 22:06", "--until", "2027-03-01T23:15:00+01:00")
    assert "4 min 00 s, with 1 gap<" in html.replace("\n", "") and "1 alarm, 0 warnings, 0 contacts" in html
    assert main(["report", str(patrol), "--out", str(patrol / "r.html"), "--since", "2028-01-01"]) == 2
    assert "Nothing in" in capsys.readouterr().err


def test_the_first_release_opens_as_a_file_run_and_as_a_live_one(tmp_path):
    folder = shutil.copytree(V1_RUN, tmp_path / "file")
    html = written(folder, ".html")
    assert "HOT HULL T01 +12K ship" in html and "6 s, with 0 gaps" in html and html.count("<img") == 2

    live = tmp_path / "live"
    for number, seconds in ((1, [*range(20), *range(30, 40)]), (2, range(100, 110))):
        frames = [{"version": 1, "camera": "", "time_s": s, "utc": START + timedelta(seconds=s)} for s in seconds]
        (part := live / f"00000{number}-20270301T220000Z").mkdir(parents=True)
        (part / "frames.jsonl").write_bytes(b"\n".join(map(msgspec.json.encode, frames)))
    lines = [alert_of(1, "hot_zone", 5), alert_of(1, "hot_zone", 100, text="BEFORE RESTART HOT HULL 1")]
    (live / "alerts.jsonl").write_bytes(b"\n".join(map(msgspec.json.encode, lines)))
    assert gaps(live) == [(19, 30, "no frames were judged"), (40, 100, "thermwatch was not running")]
    assert len(read_stories(live)) == 1


def test_the_same_footage_twice_is_counted_once_and_other_footage_is_not(warm, tmp_path):
    for x, expected in ((20, 1), (20, 1), (50, 2)):
        frames = [scene(index, ships=[(x, 30, 24, 8)]) for index in range(20)]
        Watch(load_settings(model=warm, out=tmp_path), {"": Source(frames, name="patrol", fps=10)}).run()
        assert len(read_stories(tmp_path)) == expected
    assert "alerts from other runs" in written(tmp_path, ".html")


def test_a_live_run_logs_its_watch_and_a_lost_camera_though_its_frames_are_dropped(warm, tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "UNWATCHED_AFTER_S", 0.5)
    monkeypatch.setattr(supervisor, "CHECK_EVERY_S", 0.1)
    fake = FakeCamera(fps=10)
    with watching(fake.source, model=warm, out=tmp_path) as watch:
        eventually(lambda: watch.cameras[0].tally.frames > 20)
        fake.plugged = False
        eventually(lambda: any(alert.kind == "camera_lost" for alert in watch.dispatcher.listed()))
    for folder in tmp_path.glob("0*"):
        shutil.rmtree(folder)
    coverage = read_patrol(tmp_path).coverage
    assert coverage.live and coverage.watched_s[""] > 1
    assert "no frames" in coverage.gaps[-1].cause and coverage.gaps[-1].end_s == pytest.approx(coverage.end_s, abs=0.01)


def test_pictures_shrink_to_fit_and_alarms_keep_theirs_before_warnings(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_MOST_BYTES", 200_000)
    alerts = [alert_of(id, "cold_zone" if id <= 30 else "hot_zone", id, track=1) for id in range(1, 41)]
    folder = write_journal(tmp_path / "run", alerts, evidence_of)
    result = result_of([ship(1, (10, 50, 90, 15), 12)], size_hw=(512, 640))
    save_evidence(first := folder / evidence_of(alerts[0]), result, durable=False)
    for alert in alerts[1:]:
        shutil.copytree(first, folder / evidence_of(alert))
    (folder / evidence_of(alerts[-1]) / "snapshot.jpg").write_bytes(bytes(100))  # as a power cut leaves it
    html = written(folder, ".html")
    assert len(html.encode()) <= 200_000 and html.count('class="alarm"') == 9
    assert f"No picture is shown for {40 - html.count('<article')} alerts" in html
    assert all(re.search(rf"HULL {alert.id}<", html) for alert in alerts)
    jpeg = base64.b64decode(re.search(r"jpeg;base64,(.*?)\"", html)[1])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1] >= 240


def test_a_report_replaces_only_a_report(patrol, tmp_path, capsys):
    assert written(patrol, ".html") == written(patrol, ".html")
    (tmp_path / "mine.csv").write_text("notes")
    for name, cause in (("mine.csv", "is kept"), ("report.pdf", "gives no format")):
        assert main(["report", str(patrol), "--out", str(tmp_path / "new.html"), "--out", str(tmp_path / name)]) == 2
        assert cause in capsys.readouterr().err
    assert (tmp_path / "mine.csv").read_text() == "notes" and not (tmp_path / "new.html").exists()
