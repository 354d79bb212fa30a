"""Against the real Signal K server."""

import json
import subprocess
import time
from contextlib import contextmanager
from urllib.request import Request, urlopen

import pytest
from msgspec import structs
from pyais import encode_dict

from tests.peers.boat import HEADING_DEG, OWN, instruments, program, run_demo, send
from tests.runtime.links.rig import frame, seen
from tests.runtime.rig import eventually, read_lines
from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.links.link import Link
from thermwatch.runtime.links.settings import LinkSettings
from thermwatch.runtime.mode import LIVE
from thermwatch.runtime.navigation import Navigation

NMEA_IN, DELTAS_IN, STREAM = 10_120, 4123, "tcp://127.0.0.1:8375"


def api(path, method="GET"):
    try:
        with urlopen(Request(f"http://127.0.0.1:3000/signalk/{path}", method=method), timeout=10) as answer:
            return json.load(answer)
    except OSError:
        return {}


def notifications(kind):
    return [one["value"] for one in api(f"v1/api/vessels/self/notifications/thermwatch/{kind}").values()]


def connection(kind, port):
    options = {"type": kind, "subOptions": {"type": "udp", "port": port}}
    return {"id": kind, "enabled": True, "pipeElements": [{"type": "providers/simple", "options": options}]}


@contextmanager
def server(peer_folder, home, secure=False):
    settings = {"mdns": False, "pipedProviders": [connection("NMEA0183", NMEA_IN), connection("SignalK", DELTAS_IN)]}
    if secure:
        settings["security"] = {"strategy": "./tokensecurity"}
        security = {"allow_readonly": True, "secretKey": "0" * 64, "users": [], "devices": []}
        (home / "security.json").write_text(json.dumps(security))
    (home / "settings.json").write_text(json.dumps(settings))
    command = [
        peer_folder / "node/bin/node",
        peer_folder / "node_modules/signalk-server/bin/signalk-server",
        "-c",
        home,
    ]
    with program(command, home / "server.log", HOME=str(home), SIGNALK_DISABLE_SERVER_UPDATES="1"):
        eventually(lambda: time.sleep(0.3) or api("v1/api/self"), 120)
        yield


def test_the_demos_alarm_is_a_notification_and_its_ship_a_vessel(peer_folder, tmp_path):
    """Position and heading come from the server too."""
    with server(peer_folder, tmp_path), instruments(NMEA_IN):
        navigation = run_demo(tmp_path / "out", serial=STREAM, protocol="signalk").navigation
        (alarm,) = eventually(lambda: notifications("hotZone"))
        vessels = api("v1/api/vessels")
        state = api("v1/api/vessels/self/sensors/thermwatch/state")["value"]
    raised = next(line for line in read_lines(tmp_path / "out/alerts.jsonl") if line["kind"] == "hot_zone")
    assert (navigation.position.latest, navigation.heading_deg.latest) == (OWN, pytest.approx(HEADING_DEG))
    assert (alarm["state"], alarm["method"], alarm["alertId"]) == ("alarm", ["visual", "sound"], raised["id"])
    assert alarm["message"].startswith(f"HOT HULL T{raised['track']:02d}")
    (ship,) = (one for one in vessels.values() if one.get("name", "").endswith(f"T{raised['track']:02d}"))
    assert "mmsi" not in ship
    assert ship["navigation"]["position"]["value"] == pytest.approx(raised["sighting"]["position"], abs=0.003)
    assert state in ("watching", "failed")


def test_acknowledgements_ais_and_a_pulled_cable(peer_folder, tmp_path):
    manager, navigation = AlertManager(), Navigation()
    settings = LinkSettings(address=STREAM, protocol="signalk", acknowledge=True)
    link = Link(settings, LIVE, navigation=navigation, on_acknowledge=lambda one: link.send(manager.acknowledge(one)))

    def burn(start_s, track=1, present=True):
        for step in range(70):
            link.send(manager.update(frame(start_s + step / 10), [seen(track=track, present=present)]))

    with server(peer_folder, tmp_path), link:
        burn(0)
        (alarm,) = eventually(lambda: notifications("hotZone"))
        api(f"v2/api/notifications/{alarm['id']}/acknowledge", "POST")
        eventually(lambda: manager.active[0].acknowledged)

        # The server remembers that acknowledgement, which must not quieten the next fire under the same number.
        link.send(
            [raised := structs.replace(manager.active[0], state="raised", acknowledged=False, text="HOT HULL WORSE")]
        )
        eventually(lambda: notifications("hotZone")[0]["message"] == raised.text)
        assert notifications("hotZone")[0]["method"] == ["visual", "sound"]

        report = {"type": 1, "lat": 54.61, "lon": 10.51, "speed": 10, "course": 90}
        for fields in report, {"type": 5, "shipname": "NORDIC STAR", "to_bow": 80, "to_stern": 20}:
            for line in encode_dict(fields | {"mmsi": 257_123_000}, talker_id="AI", sentence_type="VDM"):
                send(NMEA_IN, f"{line}\r\n".encode())
        (vessel,) = eventually(lambda: [one for one in navigation.traffic.vessels() if one.name and one.length_m])
        assert (vessel.mmsi, vessel.name, vessel.length_m) == (257_123_000, "NORDIC STAR", 100)
        assert vessel.velocity == pytest.approx((0, 5.14), abs=0.01)

        # With no reset and no end of stream, TCP takes the alarm as if all were well.
        subprocess.run(["ip", "link", "set", "lo", "down"], check=True)
        burn(7, track=2)
        eventually(lambda: link.fault and not link.port.descriptors, 60)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        eventually(lambda: time.sleep(0.3) or any("T02" in one["message"] for one in notifications("hotZone")))
        eventually(lambda: not link.fault)


def test_a_secured_server_is_a_fault_on_its_stream_and_takes_a_data_connection(peer_folder, tmp_path):
    stream, data = (
        Link(LinkSettings(address=address, protocol="signalk"), LIVE)
        for address in (STREAM, f"udp://127.0.0.1:{DELTAS_IN}")
    )
    with server(peer_folder, tmp_path, secure=True):
        with stream:
            assert "security" in eventually(lambda: stream.fault, 60)
        with data:
            data.send(AlertManager().update(frame(0, still=True), [seen()]))
            assert eventually(lambda: notifications("hotZone"))[0]["state"] == "alarm"
            assert not data.fault
