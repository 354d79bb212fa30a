"""A live run with instruments and AIS on one link, and a listener on another."""

from pyais import encode_dict

from tests.runtime.links.rig import Peer
from tests.runtime.navigation.talker import sentence
from tests.runtime.rig import FakeCamera, eventually, read_lines, warm_model, watching
from thermwatch.runtime.navigation import Position, needs
from thermwatch.runtime.navigation.geometry import destination


def test_the_ais_name_reaches_the_journal_and_the_link_and_a_missing_height_is_said(tmp_path, monkeypatch):
    monkeypatch.setattr(needs, "_PATIENCE_S", 0.5)
    ship = destination(Position(54, 10), 85, 900)  # left of the middle of the picture
    reports = {"type": 1, "lat": ship.latitude, "lon": ship.longitude}, {"type": 5, "shipname": "NORDIC STAR"}
    ais = [line for one in reports for line in encode_dict(one | {"mmsi": 257_123_000}, sentence_type="VDM")]
    said = sentence("GPGLL,5400.0,N,01000.0,E,,A") + sentence("HEHDT,90,T") + "\r\n".join(ais).encode()
    wire = bytearray()
    with Peer("udp-listen") as instruments, Peer("tcp") as listener:
        listener.plug()
        links = [{"address": instruments.path, "send": False}, {"address": listener.path, "protocol": "json"}]
        mounting = {"horizontal_fov_deg": 30, "yaw_deg": 0}
        model = warm_model(tmp_path / "warm.onnx")
        with watching(
            FakeCamera(fps=10).source, model=model, out=tmp_path / "out", links=links, mounting=mounting
        ) as run:
            eventually(lambda: run.links.endpoints[1].port.descriptors)
            instruments.plug()

            def heard():
                instruments.write(said)
                wire.extend(listener.read())
                return b"NORDIC STAR 257123000" in wire and b"INPUT MISSING no height, so no range" in wire

            eventually(heard, 240)  # a first run compiles its kernels
    names = [line["sighting"]["ais"] for line in read_lines(tmp_path / "out/alerts.jsonl") if line["sighting"]]
    assert {"mmsi": 257_123_000, "name": "NORDIC STAR"} in names
