"""OpenCV's opener is replaced throughout, except for one server of our own, so nothing is looked up or contacted."""

import base64
import contextlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote, urlsplit

import cv2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.runtime.capture.test_live import consume, wait_until
from thermwatch.common.errors import InputError
from thermwatch.common.passwords import parse_address
from thermwatch.runtime.capture import open_source
from thermwatch.runtime.capture.cameras import live
from thermwatch.runtime.watch import Watch
from thermwatch.tools import capture_options
from thermwatch.tools.cli import main

MARK = "zq7"  # stands between all other characters of a password, so that any piece of it shows
PIECES = st.sampled_from([*"@#/?:%&=;!'\"\\ []+.", " ! ", "://", "%40"]) | st.characters(codec="utf-8")
PASSWORDS = st.lists(st.lists(PIECES, min_size=1, max_size=2).map("".join), max_size=4).map(
    lambda pieces: MARK.join(["", *pieces, ""]) or MARK
)
RIGHT = [
    "rtsp://admin:{}@127.0.0.1:8741/s",
    " RTSP://admin:{}@127.0.0.1\n",
    "http://127.0.0.1:8741/videostream.cgi?loginuse=admin&loginpas={}",
    "rtsp://127.0.0.1:8741/user=admin_password={}_channel=1",
    "rtsp://127.0.0.1:8741/admin/{}/1",
]
MISTYPED = [
    *(start + "admin:{}@127.0.0.1:8741/s" for start in ("", "rtsp:/", "rtsp//", "rtsp:", "rtsp:\\\\", "rtsp;//", "//")),
    *(
        start + "admin:{}@127.0.0.1:8741/s"
        for start in ("rstp://", "rtsp:///", "rtsp ://", "'rtsp://", "rtsp://rtsp://")
    ),
    "rtsp://admin;{}@127.0.0.1/s",
    "rtsp://admin:{}@127.0.0.1:87x1/s",
    "rtsp://admin:{}@127.0.0.1 /s",
    "rtsp://admin:{}@",
    "rtsp://admin/x={}@127.0.0.1/s",
    "rtsp://a.user:80/x={}@127.0.0.1/s",
    "rtsp://admin:{}@127.0.0.1/s?by=me@localhost",
    "127.0.0.1:8741/cgi?pwd={}",
    "rtsp//127.0.0.1/admin/{}/1",
]


@pytest.fixture
def opened(monkeypatch, tmp_path):
    """Each address that would have been connected to."""
    addresses, closed = [], cv2.VideoCapture()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", lambda address, *_: addresses.append(address) or closed)
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: True)
    monkeypatch.setattr(live, "LOST_AFTER_S", 0)
    monkeypatch.setattr(live, "_POLL_S", 0.002)
    monkeypatch.setattr(capture_options, "_PATIENCE_S", 0.01)
    return addresses


def said(*arguments):
    with contextlib.redirect_stdout(text := io.StringIO()), contextlib.redirect_stderr(text):
        assert main(arguments) == 2
    return text.getvalue()


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.sampled_from(RIGHT + MISTYPED), PASSWORDS)
def test_no_part_of_a_password_is_shown_or_taken_for_a_host(opened, caplog, form, password):
    address = form.format(password)
    opened.clear()
    output = said("inspect", address)
    with contextlib.suppress(InputError):
        output += open_source(address).name
    assert MARK not in output + caplog.text
    assert {urlsplit(url).hostname for url in opened} <= {"127.0.0.1"}


@settings(max_examples=300)
@given(PASSWORDS.filter(lambda password: "%40" not in password and "=" not in password))
def test_a_right_address_reaches_its_host_with_the_whole_password(password):
    url = urlsplit(parse_address(RIGHT[0].format(password)).url)
    assert (url.hostname, url.port, url.path, unquote(url.password)) == ("127.0.0.1", 8741, "/s", password)


@pytest.mark.parametrize(
    "address",
    ["udp://@:5600", "udp://@239.0.0.1:1234", "http://10.0.0.1/v?user=me@example.com", "rtsp://[::1]:554/a b"],
)
def test_other_addresses_pass_unchanged(address):
    assert parse_address(address).url == address


@pytest.mark.parametrize(
    "command",
    [
        "run --config {}",
        "run demo --model {}",
        "run demo --fps={}",
        "{}",
        "fit-hull {} --out hull.ubj",
        "evaluate default {}",
        "review {}",
        "calibrate-camera {} --out a.npz",
        f"inspect rtsp://admin:{MARK} {MARK} {MARK}@127.0.0.1",
        f"inspect rtsp://admin:{MARK} --{MARK}@127.0.0.1",
    ],
)
def test_an_address_in_any_place_or_split_by_the_shell_is_not_shown(opened, command):
    assert MARK not in said(*command.format(f"rtsp://admin:{MARK}@127.0.0.1:8741/s").split())


def test_a_pipeline_shows_no_property_and_keeps_its_host(opened):
    assert MARK not in said("inspect", f'rtspsrc location="rtsp://a:{MARK}@{MARK}#@127.0.0.1/s" x={MARK} ! decodebin')
    assert f"rtsp://a:{MARK}%40{MARK}%23@127.0.0.1/s" in wait_until(lambda: opened)[0]


def test_a_run_from_a_configuration_leaves_no_password_on_the_disk(opened, tmp_path, capfd, monkeypatch):
    def stop_once_lost(watch, _):
        watch.stopping = any(alert.kind == "camera_lost" for alert in watch.manager.active)
        check(watch, _)

    check = Watch._check
    monkeypatch.setattr(Watch, "_check", stop_once_lost)
    (tmp_path / "a.toml").write_text(f"source = {json.dumps(RIGHT[2].format(MARK))}\nout = 'out'\nthreads = 1")
    assert main(["run", "--config", "a.toml"]) == 0
    written = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()).decode()
    assert "camera_lost" in written and MARK not in written + "".join(capfd.readouterr())


def test_a_real_server_gets_the_password_as_it_was_typed():
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(self.headers["Authorization"])
            self.send_response_only(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()

    logins, password = [], "p@ss#w/o?r:d 100%+é"
    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        address = f"http://admin:{password}@127.0.0.1:{server.server_port}/video"
        assert parse_address(address).url.count("@") == 1  # before anything real is opened
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        with open_source(address) as source:
            consume(source)
            login = wait_until(lambda: next(filter(None, logins), None))
        server.shutdown()
    assert base64.b64decode(login.split()[1]).decode() == f"admin:{password}"
