import http.client
import json
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.runtime.rig import FakeCamera, eventually, scene, watching
from thermwatch.common.errors import InputError
from thermwatch.runtime.web import live
from thermwatch.runtime.web.live import LiveRun
from thermwatch.runtime.web.server import WebServer
from thermwatch.tools.cli import main

TOKEN = "correct-horse-battery"
OWN = {"X-Thermwatch": "1"}


@pytest.fixture(scope="module")
def watch(warm, tmp_path_factory):
    camera = FakeCamera(lambda index: scene(index, ships=(), fire=True))
    with watching(camera.source, model=warm, out=tmp_path_factory.mktemp("out")) as watch:
        eventually(lambda: alarm(watch) and (watch.out / alarm(watch).evidence / "frame.json").exists())
        yield watch


def alarm(watch):
    return next((alert for alert in watch.dispatcher.listed() if alert.kind == "over_temperature"), None)


@contextmanager
def serving(watch, token=None):
    with WebServer(LiveRun(watch), "127.0.0.1:0", token) as server:

        def ask(path, method="GET", **headers):
            connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
            connection.request(method, path, headers=headers)
            answer = connection.getresponse()
            answer.body = answer.read()
            connection.close()
            return answer

        ask.address = urlsplit(server.url).hostname, urlsplit(server.url).port
        yield ask


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "jetson.invalid:0", "8640", ":8640", "localhost:99999"])
def test_any_address_but_loopback_needs_a_token(watch, address):
    with pytest.raises(InputError, match=r"web_token|HOST:PORT"):
        WebServer(LiveRun(watch), address, None)


def test_a_port_in_use_is_one_message(watch):
    with serving(watch) as ask, pytest.raises(InputError, match="in use"):
        WebServer(LiveRun(watch), f"127.0.0.1:{ask.address[1]}", None).__enter__()


def test_a_live_run_waits_for_its_address(watch, monkeypatch):
    monkeypatch.setattr("thermwatch.runtime.web.server._RETRY_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        address = squatter.getsockname()
        with WebServer(LiveRun(watch), f"127.0.0.1:{address[1]}", None, patient=True):
            squatter.close()

            def listening():
                with socket.socket() as viewer:
                    return viewer.connect_ex(address) == 0

            eventually(listening)


def test_with_a_token_nothing_is_served_without_it(watch):
    paths = "/", "/page.js", "/state.json", "/cameras/0/picture.json", f"/{alarm(watch).evidence}/raw.tif"
    with serving(watch, TOKEN) as ask:
        assert {ask(path).status for path in (*paths, "/?token=wrong", "/?token=%C3%A9")} == {403}
        assert ask(f"/acknowledge/{alarm(watch).id}", "POST", **OWN).status == 403
        cookie = ask(f"/?token={TOKEN}").getheader("Set-Cookie")
        assert TOKEN not in cookie
        assert {ask(path, Cookie=cookie.partition(";")[0]).status for path in paths} == {200}


def test_another_site_can_neither_read_nor_acknowledge(watch):
    path = f"/acknowledge/{alarm(watch).id}"
    with serving(watch) as ask:
        assert ask("/state.json", Host="rebound.example").status == 403
        assert ask(path, "POST", Host="rebound.example", Origin="http://rebound.example", **OWN).status == 403
        assert ask(path, "POST", Origin="http://127.0.0.1:1", **OWN).status == 403
        assert ask(path, "POST").status == 403
        assert ask(path).status == 405
        assert ask(path, "OPTIONS").getheader("Access-Control-Allow-Origin") is None
        assert "frame-ancestors 'none'" in ask("/").getheader("Content-Security-Policy")
    assert not alarm(watch).acknowledged


def test_only_evidence_is_served_from_the_disk(watch):
    (watch.out / "private.json").write_text("{}")
    folder = alarm(watch).evidence
    with serving(watch) as ask:
        assert json.loads(ask(f"/{folder}/frame.json").body)["frame"] == alarm(watch).frame
        for path in ("/evidence/../private.json", "/evidence/%2e%2e/private.json", f"/{folder}/..%2f..%2fprivate.json"):
            assert ask(path).status == 404
        assert ask("/server.py").status == ask("/cameras/7/picture.json").status == 404


def test_nothing_is_drawn_for_nobody_and_a_stalled_viewer_stops_nothing(watch, monkeypatch):
    drawn, draw = [], live.picture_of
    monkeypatch.setattr(live, "picture_of", lambda result, *rest: drawn.append(result) or draw(result, *rest))

    def frames_flow():
        frames = watch.cameras[0].tally.frames
        eventually(lambda: watch.cameras[0].tally.frames > frames + 10)

    with serving(watch) as ask, socket.create_connection(ask.address) as stalled:
        frames_flow()
        assert not drawn
        stalled.sendall(b"GET /cameras/0/picture.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 300)  # and never reads
        eventually(lambda: drawn)
        frames_flow()
        assert ask("/state.json").status == 200
    assert len(drawn) < 100


def test_review_of_a_folder_that_is_no_run(tmp_path, capsys):
    assert main(["review", str(tmp_path)]) == 2
    assert "--out" in capsys.readouterr().err
