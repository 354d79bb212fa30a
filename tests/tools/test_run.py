import json
import shutil
import threading

import cv2
import numpy as np
import pytest
from PIL import Image
from pynmeagps import NMEAReader

from tests.runtime.conftest import listener, warm  # noqa: F401
from tests.runtime.rig import FIRE, HEIGHT, SHIP, WIDTH, read_lines, scene
from thermwatch.runtime import pipeline
from thermwatch.tools import console
from thermwatch.tools.cli import main


@pytest.fixture
def run(warm):  # noqa: F811
    return lambda *arguments: main(["run", "--model", warm, "--threads", "1", *map(str, arguments)])


def write_frames(folder, count, **drawn):
    folder.mkdir()
    for index in range(count):
        cv2.imwrite(str(folder / f"{index:03d}.png"), scene(index, **drawn).counts)
    return folder


def write_video(path, count):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (WIDTH, HEIGHT), False)
    for index in range(count):
        video.write(np.roll(((scene(index).counts - 28500) // 6).astype(np.uint8), index // 2, axis=1))
    video.release()
    return path


def count_frames(path):
    video = cv2.VideoCapture(str(path))
    return sum(1 for _ in iter(video.grab, False))


def alarms(far_end):
    parsed = [NMEAReader.parse(line + "\r\n", validate=1) for line in far_end.lines()]
    return [str(sentence) for sentence in parsed if sentence.msgID == "ALR"]


def test_demo_prints_the_hot_zone_with_its_sentence_and_leaves_an_overlay(tmp_path, capsys):
    assert main(["run", "demo", "--out", str(tmp_path)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "back end cpu" in lines[0]
    hot = next(index for index, line in enumerate(lines) if "hot_zone raised" in line)
    assert "HOT HULL" in str(NMEAReader.parse(lines[hot + 1].strip() + "\r\n", validate=1))
    assert count_frames(tmp_path / "overlay.mp4") == json.loads((tmp_path / "summary.json").read_text())["frames"]
    alert = next(line for line in read_lines(tmp_path / "alerts.jsonl") if line["kind"] == "hot_zone")
    assert (tmp_path / alert["evidence"] / f"hull-{alert['track']}.svg").exists()


def test_a_real_helicopter_is_outlined_and_reaches_the_port(real_data, tmp_path, listener):  # noqa: F811
    clip = real_data / "halmstad-ir" / "clips" / "IR_HELICOPTER_033.mp4"
    assert main(["run", str(clip), "--serial", str(listener.path), "--baud", "38400", "--out", str(tmp_path)]) == 0
    assert any("CONTACT" in alarm and "AIRCRAFT" in alarm for alarm in alarms(listener))
    frames = read_lines(tmp_path / "frames.jsonl")
    rows = [row.split(",") for row in (clip.parents[1] / "boxes.csv").read_text().splitlines()]
    labelled = [(int(row[1]), *map(float, row[3:])) for row in rows if row[0] == clip.stem]
    found = sum(
        any(
            target["class"] == "aircraft"
            and x <= target["box"][0] + target["box"][2] / 2 <= x + w
            and y <= target["box"][1] + target["box"][3] / 2 <= y + h
            for target in frames[frame]["targets"]
        )
        for frame, x, y, w, h in labelled
    )
    assert found > len(labelled) / 2


def test_real_harbour_frames_each_get_an_overlay(real_data, tmp_path):
    (tmp_path / "in").mkdir()
    for photograph in (real_data / "massmind").glob("*[0-9].png"):  # the others are its labels
        shutil.copy(photograph, tmp_path / "in")
    assert main(["run", str(tmp_path / "in"), "--out", str(tmp_path / "out")]) == 0
    overlays = [cv2.imread(str(path)).shape for path in (tmp_path / "out" / "overlays").iterdir()]
    assert overlays == [(512, 640, 3)] * len(read_lines(tmp_path / "out" / "frames.jsonl")) == [(512, 640, 3)] * 3


def test_everything_under_out(run, tmp_path, listener):  # noqa: F811
    source, out = write_frames(tmp_path / "in", 25), tmp_path / "out"
    options = "--fps", 10, "--kelvin-per-count", 0.01, "--masks", "--serial", listener.path, "--baud", 115200
    assert run(source, "--out", out, *options) == 0

    frames = read_lines(out / "frames.jsonl")
    assert [(line["frame"], line["time_s"]) for line in frames] == [(index, index / 10) for index in range(25)]
    (target,) = frames[-1]["targets"]
    assert (target["track"], target["class"], target["box"]) == (1, "ship", list(SHIP))
    assert target["max_c"] == pytest.approx(24.9, abs=0.3)
    (alert,) = read_lines(out / "alerts.jsonl")
    assert (alert["kind"], alert["state"], alert["frame"], alert["box"]) == ("contact", "raised", 5, list(SHIP))
    assert alert["text"] in alarms(listener)[0]

    with Image.open(out / "masks" / "000024.png") as mask:
        assert (mask.mode, mask.size, np.asarray(mask).sum()) == ("P", (WIDTH, HEIGHT), SHIP[2] * SHIP[3])
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["backend"], summary["frames"], summary["dropped"]) == ("cpu", 25, 0)
    assert summary["fps"] > 0
    assert {"read", "prepare", "network", "refine", "track", "anomaly", "alert", "write"} <= set(summary["stage_ms"])
    assert count_frames(out / "overlay.mp4") == 25


def test_stills_are_alerted_on_at_once_and_a_fire_is_marked_in_red(run, tmp_path):
    source = write_frames(tmp_path / "in", 2, ships=(), fire=True)
    assert run(source, "--kelvin-per-count", 0.01, "--out", tmp_path / "out") == 0
    fires = [line for line in read_lines(tmp_path / "out" / "alerts.jsonl") if line["kind"] == "over_temperature"]
    assert [(line["file"], line["box"]) for line in fires] == [("000.png", list(FIRE)), ("001.png", list(FIRE))]
    overlay = cv2.imread(str(tmp_path / "out" / "overlays" / "000001-001.jpg")).astype(int)
    zoom = overlay.shape[1] // WIDTH
    blue, _, red = overlay[(FIRE[1] + FIRE[3] // 2) * zoom, FIRE[0] * zoom - 2]
    assert red > blue + 60

    # The raw frame of the evidence keeps its temperatures, so it raises the same alarm with no options.
    assert run(tmp_path / "out" / fires[0]["evidence"] / "raw.tif", "--out", tmp_path / "again") == 0
    assert fires[0]["box"] in [line["box"] for line in read_lines(tmp_path / "again" / "alerts.jsonl")]


def test_a_recording_replays_to_the_same_results(run, tmp_path):
    source, out = write_frames(tmp_path / "in", 15), tmp_path / "out"
    assert run(source, "--fps", 10, "--kelvin-per-count", 0.01, "--record", "--out", out) == 0
    first = read_lines(out / "frames.jsonl")
    assert run(out / "recording", "--out", out) == 0
    assert read_lines(out / "frames.jsonl") == first


@pytest.mark.parametrize(("options", "expected"), [((), 1), (("--contacts-only",), 0)])
def test_a_source_without_temperatures_says_so_once(run, tmp_path, options, expected):
    assert run(write_frames(tmp_path / "in", 3), "--out", tmp_path / "out", *options) == 0
    kinds = [line["kind"] for line in read_lines(tmp_path / "out" / "alerts.jsonl")]
    assert (kinds.count("no_temperatures"), kinds.count("contact")) == (expected, 3)


def test_a_second_run_appends_to_the_journal_and_replaces_the_rest(run, tmp_path):
    out = tmp_path / "out"
    run(write_frames(tmp_path / "long", 3), "--out", out, "--masks", "--contacts-only")
    journal = (out / "alerts.jsonl").read_bytes()
    (out / "masks" / "mine.png").write_bytes(b"mine")
    run(write_frames(tmp_path / "short", 1), "--out", out, "--masks", "--contacts-only")
    assert (out / "alerts.jsonl").read_bytes().startswith(journal)
    assert len({line["evidence"] for line in read_lines(out / "alerts.jsonl")}) == 4
    assert len(read_lines(out / "frames.jsonl")) == len(list((out / "overlays").iterdir())) == 1
    assert sorted(path.name for path in (out / "masks").iterdir()) == ["000000.png", "mine.png"]


def test_a_second_run_leaves_no_empty_folders_of_the_first(run, tmp_path):
    source, out = write_frames(tmp_path / "in", 2), tmp_path / "out"
    assert run(source, "--out", out, "--masks") == run(source, "--out", out, "--fps", 10) == 0
    assert {"overlay.mp4", "overlays", "masks"} & {path.name for path in out.iterdir()} == {"overlay.mp4"}


def test_a_slow_start_is_explained_once(run, tmp_path, monkeypatch, capsys):
    said, prepare = threading.Event(), pipeline.prepare
    monkeypatch.setattr(console, "_STARTING_S", 0)
    monkeypatch.setattr(console, "_print", lambda text: (print(text), "Still starting" in text and said.set()))
    monkeypatch.setattr(pipeline, "prepare", lambda counts: said.wait(10) and prepare(counts))
    assert run(write_frames(tmp_path / "in", 2)) == 0
    assert capsys.readouterr().out.count("Still starting") == 1


def test_a_run_never_overwrites_labels_or_its_own_source(run, tmp_path):
    labels = write_frames(tmp_path / "masks", 1)
    assert run(write_frames(tmp_path / "images", 1), "--out", tmp_path, "--masks") == 2
    assert run(tmp_path / "images", "--out", tmp_path / "out") == 0
    assert run(tmp_path / "out" / "overlays", "--out", tmp_path / "out") == 2
    assert [path.name for path in labels.iterdir()] == ["000.png"]
    assert len(list((tmp_path / "out" / "overlays").iterdir())) == 1


def test_options_override_the_file_and_each_camera_has_its_folder(run, tmp_path):
    config = tmp_path / "two.toml"
    config.write_text(
        f"fps = 10\nkelvin_per_count = 0.01\nout = '{tmp_path / 'unused'}'\n"
        f"[cameras.bow]\nsource = '{write_frames(tmp_path / 'bow', 8)}'\n"
        f"[cameras.stern]\nsource = '{write_frames(tmp_path / 'stern', 9)}'\n"
    )
    assert run("--config", config, "--out", tmp_path / "out") == 0
    assert not (tmp_path / "unused").exists()
    assert sorted(line["camera"] for line in read_lines(tmp_path / "out" / "alerts.jsonl")) == ["bow", "stern"]
    assert [line["camera"] for line in read_lines(tmp_path / "out" / "stern" / "frames.jsonl")] == ["stern"] * 9


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("missing.mp4", "missing.mp4"),
        ("empty.png", "empty.png"),
        ("text.png", "text.png"),
        ("text.mp4", "text.mp4"),
        ("", "SOURCE"),
        ("good.png --colour", "--colour"),
        ("good.png --fps 0", "fps"),
        ("good.png --kelvin-per-count nan", "kelvin_per_count"),
        ("good.png --protocol morse", "nmea"),
        ("good.png --serial no-such-port", "no-such-port"),
        ("good.png --model text.png", "text.png"),
        ("good.png --masks", "--out"),
        ("good.png --out text.png", "text.png"),
        ("good.png --config missing.toml", "missing.toml"),
        ("good.png --web --web-address 0.0.0.0:0", "web_token"),
    ],
)
def test_a_mistake_gives_one_message_and_exit_code_2(run, tmp_path, monkeypatch, capfd, arguments, named):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("good.png", scene().counts)
    (tmp_path / "empty.png").touch()
    for name in ("text.png", "text.mp4"):
        (tmp_path / name).write_text("not a picture")
    assert run(*arguments.split()) == 2
    out, error = capfd.readouterr()
    assert named in error
    assert len(error.splitlines()) <= 2
    assert not out


def test_a_truncated_video_is_processed_as_far_as_it_goes(run, tmp_path, caplog):
    video = write_video(tmp_path / "cut.avi", 40)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    assert run(video, "--out", tmp_path / "out") == 0
    frames = len(read_lines(tmp_path / "out" / "frames.jsonl"))
    assert 10 < frames < 40
    assert any("cut.avi" in message and str(frames) in message for message in caplog.messages)
