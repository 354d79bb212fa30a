"""Live runs, with real threads, files and a pseudo-terminal."""

import errno
import json
import os
import socket
import threading
import time
from dataclasses import replace

import pytest

from tests.runtime.rig import FakeCamera, eventually, read_lines, scene, watching
from tests.runtime.watch import service
from tests.runtime.watch.kills import kill_runs
from tests.runtime.watch.soak import assert_flat, soak
from thermwatch.common.errors import InputError, ThermwatchError
from thermwatch.engines.builds import building
from thermwatch.runtime import detector, load_settings
from thermwatch.runtime.alerts import KINDS
from thermwatch.runtime.capture import Source
from thermwatch.runtime.capture.cameras import live
from thermwatch.runtime.health import board
from thermwatch.runtime.health import frame_rate as pace
from thermwatch.runtime.output import journal
from thermwatch.runtime.output.journal import read_journal
from thermwatch.runtime.watch import Watch, dispatch, supervisor


def burning(index):
    return scene(index, ships=(), fire=True)


@pytest.fixture(autouse=True)
def _shorter_waits(monkeypatch):
    monkeypatch.setattr(live, "LOST_AFTER_S", 0.7)
    monkeypatch.setattr(supervisor, "CHECK_EVERY_S", 0.05)
    for name, kind in KINDS.items():
        monkeypatch.setitem(KINDS, name, replace(kind, confirm_s=kind.confirm_s / 5, clear_s=kind.clear_s / 10))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def aboard(warm, out, listener):
    defaults = {"model": warm, "out": out, "serial": listener.path, "protocol": "json"}
    return lambda sources, **options: watching(sources, **defaults | options)


@pytest.fixture
def systemd(tmp_path_factory, monkeypatch):
    """Gives every line that has reached a real notify socket since the last call."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        path = tmp_path_factory.mktemp("sd") / "notify"
        receiver.bind(str(path))
        receiver.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", str(path))

        def received():
            lines = []
            while True:
                try:
                    lines += receiver.recv(4096).decode().split("\n")
                except BlockingIOError:
                    return lines

        yield received


def journalled(out, kind):
    return [entry.state for entry in read_journal(out) if entry.kind == kind] if any(out.glob("*.jsonl")) else []


def test_an_alarm_is_synced_before_it_is_sent_and_keeps_its_evidence(aboard, out, listener, monkeypatch):
    synced, fsync = [b""], os.fsync
    monkeypatch.setattr(dispatch, "JOURNAL_WAIT_S", 30)

    def slow_fsync(descriptor):
        if os.readlink(f"/proc/self/fd/{descriptor}").endswith("alerts.jsonl"):  # noqa: PTH115
            content = (out / "alerts.jsonl").read_bytes()
            time.sleep(0.3)
            synced.append(content)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", slow_fsync)
    with aboard(FakeCamera(burning).source):
        (alarm,) = eventually(lambda: listener.heard(kind="over_temperature"))
        on_disk_when_sent = synced[-1]
        (evidence,) = eventually(lambda: list(out.glob("evidence/*-over_temperature/frame.json")))
    assert alarm["text"].encode() in on_disk_when_sent
    assert {path.name for path in evidence.parent.iterdir()} == {"clip.webm", "frame.json", "raw.tif", "snapshot.jpg"}
    assert json.loads(evidence.read_text())["frame"] == alarm["frame"]
    (start,) = out.glob("0*")
    assert {path.name for path in start.iterdir()} == {"frames.jsonl", "overlay.mkv", "summary.json"}


def test_a_hung_disk_holds_back_neither_frames_nor_alerts(aboard, listener, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(dispatch, "_DISK_HUNG_S", 1)
    monkeypatch.setattr(journal.Journal, "sync", lambda _: released.wait())
    with aboard(FakeCamera(burning).source):
        eventually(lambda: listener.heard(kind="over_temperature") and listener.heard(kind="disk_full"))
    released.set()


def test_a_full_disk_is_reported_once_and_the_journal_catches_up(aboard, out, listener, monkeypatch):
    write, room = os.write, [10]  # bytes: the first line is cut short

    def limited_write(descriptor, data):
        if room and os.readlink(f"/proc/self/fd/{descriptor}").startswith(str(out)):  # noqa: PTH115
            if not room[0]:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            data, room[0] = data[: room[0]], 0
        return write(descriptor, data)

    monkeypatch.setattr(os, "write", limited_write)
    with aboard(FakeCamera(burning).source) as watch:
        monkeypatch.setattr(watch.storage.fault, "_hold_s", 1)
        eventually(lambda: listener.heard(kind="over_temperature") and listener.heard(kind="disk_full"))
        room.clear()
        eventually(lambda: listener.heard(kind="disk_full", state="cleared"))
    assert "No space" in listener.heard(kind="disk_full")[0]["text"]
    states = [(line["kind"], line["state"]) for line in read_lines(out / "alerts.jsonl")]
    assert ("over_temperature", "raised") in states
    assert [state for kind, state in states if kind == "disk_full"] == ["raised", "cleared"]


def test_a_file_run_on_a_full_disk_still_alerts_and_then_fails(warm, out, listener):
    out.mkdir()
    (out / "frames.jsonl").symlink_to("/dev/full")
    settings = load_settings(model=warm, out=out, serial=listener.path, protocol="json")
    with pytest.raises(ThermwatchError, match="No space"):
        Watch(settings, {"": Source(map(burning, range(30)), name="file", fps=10)}).run()
    assert len(listener.heard(kind="over_temperature")) == len(listener.heard(kind="disk_full")) == 1


def test_camera_and_port_vanish_together_and_come_back(aboard, out, listener):
    camera = FakeCamera()
    with aboard(camera.source):
        eventually(lambda: listener.heard(kind="contact"))
        camera.plugged = False
        listener.unplug()
        eventually(lambda: journalled(out, "camera_lost") and journalled(out, "port_lost"))
        listener.received = b""
        listener.plug()
        eventually(lambda: listener.heard(kind="heartbeat", state="failed") and listener.heard(kind="port_lost"))
        assert "unplugged" in eventually(lambda: listener.heard(kind="camera_lost", state="raised"))[-1]["text"]
        camera.plugged = True
        eventually(lambda: listener.heard(kind="camera_lost", state="cleared"))
        eventually(lambda: listener.heard(kind="heartbeat")[-1]["state"] == "watching")
    assert journalled(out, "port_lost") == ["raised", "cleared"]


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_clock_step_is_reported_and_changes_no_other_alert(aboard, out, listener, monkeypatch, step_s):
    wall = time.time
    with aboard(FakeCamera(burning).source) as watch:
        eventually(lambda: listener.heard(kind="over_temperature"))
        monkeypatch.setattr(time, "time", lambda: wall() + step_s)
        assert f"{step_s:+d}" in eventually(lambda: listener.heard(kind="clock_stepped"))[0]["text"]
        frames = watch.cameras[0].tally.frames
        eventually(lambda: watch.cameras[0].tally.frames > frames + 15)
    assert journalled(out, "over_temperature") == ["raised"]


def test_a_hot_board_is_raised_and_cleared(aboard, listener, tmp_path, monkeypatch):
    monkeypatch.setattr(board, "THERMAL_ZONES", tmp_path)
    for number, (kind, temp) in enumerate([("cpu-thermal", "93000"), ("PMIC-Die", "100000"), ("cv0-thermal", "")]):
        (tmp_path / f"thermal_zone{number}").mkdir()
        (tmp_path / f"thermal_zone{number}" / "type").write_text(kind)
        (tmp_path / f"thermal_zone{number}" / "temp").write_text(temp)
    with aboard(FakeCamera().source):
        assert "93" in eventually(lambda: listener.heard(kind="board_hot", state="raised"))[0]["text"]
        (tmp_path / "thermal_zone0" / "temp").write_text("70000")
        eventually(lambda: listener.heard(kind="board_hot", state="cleared"))


def test_a_falling_frame_rate_is_raised_and_cleared(aboard, listener, monkeypatch):
    monkeypatch.setattr(pace, "RATE_WINDOW_S", 0.6)
    camera = FakeCamera(fps=3)
    with aboard(camera.source, min_fps=6):
        eventually(lambda: listener.heard(kind="frame_rate_low", state="raised"))
        camera.fps = 50
        eventually(lambda: listener.heard(kind="frame_rate_low", state="cleared"))


def test_a_hung_stage_is_named_and_stops_both_heartbeat_and_watchdog(aboard, listener, systemd, monkeypatch):
    monkeypatch.setattr(pace, "HUNG_AFTER_S", 1)
    flowing, detect = threading.Event(), detector.MaskDetector.detect
    monkeypatch.setattr(detector.MaskDetector, "detect", lambda *given: flowing.wait() and detect(*given))
    flowing.set()
    with aboard(FakeCamera().source):
        eventually(lambda: {"READY=1", "WATCHDOG=1"} <= set(systemd()))
        eventually(lambda: listener.heard(kind="heartbeat", state="watching"))
        flowing.clear()
        eventually(lambda: any("detect" in alert["text"] for alert in listener.heard(kind="stage_hung")))
        eventually(lambda: listener.heard(kind="heartbeat")[-1]["state"] == "failed")
        systemd()
        said = eventually(systemd)
        assert "WATCHDOG=1" not in said
        assert "STALLED" in said[0]
        with building():
            eventually(lambda: "WATCHDOG=1" in systemd())
        systemd()
        flowing.set()
        eventually(lambda: "WATCHDOG=1" in systemd())
        eventually(lambda: listener.heard(kind="stage_hung", state="cleared"))


def test_a_missing_camera_is_reported_and_is_no_reason_to_restart(aboard, listener, systemd):
    camera = FakeCamera()
    camera.plugged = False
    with aboard(camera.source):
        eventually(lambda: listener.heard(kind="camera_lost") and "READY=1" in systemd())
        eventually(lambda: "WATCHDOG=1" in systemd())
    assert not listener.heard(kind="heartbeat", state="watching")


def test_a_model_that_will_not_load_is_reported_on_the_port(aboard, listener):
    with pytest.raises((InputError, FileNotFoundError)), aboard(FakeCamera().source, model="missing.onnx"):
        eventually(lambda: listener.heard(kind="engine_failed"))


def test_cameras_share_port_and_journal_and_have_their_own_health(aboard, out, listener):
    def wrong_format(index):
        raise InputError("It gives 8 bits")

    cameras = {"bow": FakeCamera(burning), "stern": FakeCamera(), "mast": FakeCamera(wrong_format)}
    with pytest.raises(InputError), aboard({name: camera.source for name, camera in cameras.items()}):
        eventually(lambda: listener.heard(kind="camera_lost", camera="mast"))
        eventually(lambda: listener.heard(kind="contact", camera="stern"))
        cameras["stern"].plugged = False
        eventually(lambda: listener.heard(kind="camera_lost", camera="stern"))
        eventually(lambda: listener.heard(kind="over_temperature", camera="bow"))
    assert {entry.camera for entry in read_journal(out) if entry.kind == "over_temperature"} == {"bow"}
    assert {read_lines(path)[0]["camera"] for path in out.glob("*/frames.jsonl")} == {"bow", "stern"}


def test_a_restart_appends_and_announces_what_is_unacknowledged(aboard, out, listener):
    with aboard(FakeCamera(burning).source):
        (first,) = eventually(lambda: listener.heard(kind="over_temperature"))
        eventually(lambda: listener.heard(kind="contact"))  # or the next run would hear it as its own
    with (out / "alerts.jsonl").open("ab") as file:
        file.write(b'{"version":1,"id":9\0\0\0')  # as a power cut leaves it
    before = (out / "alerts.jsonl").read_bytes()

    for expected in (1, 0):  # the second start gets the acknowledgement, so the third has nothing to announce
        listener.received = b""
        with aboard(FakeCamera().source):
            eventually(lambda: listener.heard(kind="contact", state="raised"))
            again = [one for one in listener.heard(id=first["id"], state="raised") if not one.get("repeat")]
            assert ["BEFORE RESTART" in alert["text"] for alert in again] == [True] * expected
            if expected:
                listener.write(b'{"acknowledge": %d}\n' % first["id"])
                eventually(lambda: listener.heard(id=first["id"], state="acknowledged"))
    assert (out / "alerts.jsonl").read_bytes().startswith(before)
    assert journalled(out, "over_temperature")[:3] == ["raised", "raised", "acknowledged"]
    assert len({entry.evidence for entry in read_journal(out) if entry.id == first["id"]}) == 1
    assert len(list(out.glob("*/frames.jsonl"))) == 3


def test_without_out_the_journal_is_in_the_state_folder_and_has_one_writer(warm, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with watching(FakeCamera().source, model=warm):
        eventually(lambda: journalled(tmp_path / "thermwatch", "contact"))
        with pytest.raises(InputError, match="Another run"):
            Watch(load_settings(model=warm), {"": FakeCamera().source}).run()


@pytest.mark.parametrize("hang", ["", "yes"])
def test_sigterm_ends_the_command_cleanly(warm, out, listener, systemd, hang):
    with service.start(warm, out, listener.path, "--web", "--web-address", "127.0.0.1:0", HANG=hang) as process:
        try:
            next(line for line in process.stdout if ("hanging" if hang else "over_temperature") in line)
            systemd()
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
        assert "STOPPING=1" in systemd()
        if not hang:
            assert "Stopped after" in process.stdout.read()
            (start,) = out.glob("0*")
            assert json.loads((start / "summary.json").read_text())["frames"] == len(read_lines(start / "frames.jsonl"))


def test_killed_runs_restart_and_the_port_is_never_ahead_of_the_journal(tmp_path):
    assert kill_runs(2, tmp_path)


def test_a_short_soak_is_flat(tmp_path):
    readings, _ = soak(3000, tmp_path, parts=3)
    assert_flat(readings)
    assert readings[-1].stored_mb > 0
