import json
import socket
import threading
from contextlib import contextmanager
from math import radians, tan

import numpy as np
import pytest
from pyais import encode_dict

from tests.runtime.links.rig import checked, only
from tests.runtime.navigation.talker import sentence
from tests.runtime.rig import FakeCamera, warm_model
from thermwatch.runtime import Frame, load_settings
from thermwatch.runtime.navigation import Navigation, Position, Sighting, View
from thermwatch.runtime.navigation.geometry import Attitude, destination
from thermwatch.runtime.navigation.nmea import NmeaReceiver
from thermwatch.runtime.result import Result
from thermwatch.runtime.targets import Box, Target
from thermwatch.runtime.tracking.horizon import Horizon
from thermwatch.tools.cli import main
from thermwatch.tools.doctor import camera_trial

MOUNTING = "[mounting]\nhorizontal_fov_deg = 30\nyaw_deg = 0\n"


@contextmanager
def bridge(*bodies):
    """Answers each datagram with these sentences. Gives its address, and what it has heard."""
    heard, stop = bytearray(), threading.Event()
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(0.05)

        def serve():
            sender = None
            while True:
                try:
                    data, sender = server.recvfrom(999)
                    heard.extend(data)
                except TimeoutError:
                    if stop.is_set():
                        return
                    if sender:
                        server.sendto(b"".join(map(sentence, bodies)), sender)

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"udp://127.0.0.1:{server.getsockname()[1]}", heard
        finally:
            stop.set()
            thread.join()


@pytest.fixture
def doctor(tmp_path, capsys, monkeypatch):
    def doctor(text, plugged=True):
        camera = FakeCamera(fps=10)
        camera.plugged = plugged
        monkeypatch.setattr(camera_trial, "open_named", lambda *_, **__: camera.source)
        model = warm_model(tmp_path / "warm.onnx")
        (tmp_path / "boat.toml").write_text(f"source = 'x'\nthreads = 1\nmodel = '{model}'\n{text}")
        code = main(["doctor", "--config", str(tmp_path / "boat.toml"), "--seconds", "2", "--json"])
        said = {}
        for one in json.loads(capsys.readouterr().out)["findings"]:
            said[one["subject"]] = said.get(one["subject"], "") + f"{one['status']}: {one['detail']} "
        return code, said

    return doctor


def test_it_lists_what_arrives_sends_a_test_alert_and_names_what_is_missing(doctor):
    with bridge("HEHDT,90.0,T", "GPHDT,104.0,T", "IIACK,999") as (address, heard):
        code, said = doctor(f"serial = '{address}'\n{MOUNTING}")
    assert code == 0
    assert "96x64" in said["Camera"] and "HEHDT" in said["Link"] and "/s" in said["Link"]
    assert "GPHDT on" in said["Heading"] and "by 14°" in said["Heading"]
    assert "acknowledge = true" in said["Test alert"]
    assert said["Bearing"].startswith("ok") and "height_m" in said["Range"] and "GPS" in said["Plot"]
    alarms = [
        (fields[2], fields[3], "TEST ALERT" in fields[4]) for fields in only("ALR", checked(bytes(heard))) if fields[1]
    ]
    assert (alarms[0], alarms[-1]) == (("A", "V", True), ("V", "A", True))


def test_a_missing_camera_and_port_fail_with_their_causes(doctor, tmp_path):
    code, said = doctor(f"serial = '{tmp_path}/absent'\n", plugged=False)
    assert code == 1
    assert "unplugged" in said["Camera"] and "does not exist" in said["Link"] and "[mounting]" in said["Mounting"]


def test_it_suggests_tilt_and_roll_from_the_horizon_and_yaw_from_ais():
    """The camera looks 12° right of the bow and 3° down, and is set as looking straight ahead. The boat heels by 2°."""
    now, own = [0.0], Position(54, 10)
    navigation = Navigation(lambda: now[0])
    settings = load_settings(source="x", mounting={"horizontal_fov_deg": 30, "yaw_deg": 0, "height_m": 6})
    trial, frame = camera_trial.CameraTrial(settings, "", navigation), Frame(np.zeros((512, 640), np.uint8))
    middle = 256 - tan(radians(3 - 0.07)) * 320 / tan(radians(15))
    horizon = Horizon(middle + 320 * tan(radians(2)), middle - 320 * tan(radians(2)), 640, 1.0)
    ships = {1: (95, 900), 2: (103, 2000), 3: (114, 1400)}
    targets = [Target("ship", Box(0, 0, 9, 4), 1, None, track=track) for track in ships]
    for _ in range(20):
        now[0] += 1
        navigation.attitude.set(Attitude(0, 0, 2))
        for track, place in ships.items():
            where = destination(own, *place)
            report = {"type": 1, "mmsi": track, "lat": where.latitude, "lon": where.longitude}
            NmeaReceiver(navigation).receive(encode_dict(report, sentence_type="VDM")[0].encode())
        sightings = {track: Sighting(bearing - 12.0) for track, (bearing, _) in ships.items()}
        view = View(own, navigation.view(settings.mounting, frame, []).pose, (512, 640), targets, sightings)
        trial.weigh(Result(frame, "", None, None, targets, [], [], view, {}, horizon=horizon))
    figures = {key: value for one in trial.geometry([]) for key, value in one.figures.items()}
    assert figures == pytest.approx({"tilt_deg": 3, "roll_deg": 0, "yaw_deg": 12}, abs=0.2)
