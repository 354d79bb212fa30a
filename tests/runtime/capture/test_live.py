import itertools
import threading
import time

import cv2
import pytest

from tests.runtime.capture.samples import scene
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source
from thermwatch.runtime.capture.cameras import gstreamer, live
from thermwatch.runtime.capture.cameras.live import CameraAwayError, LiveSource
from thermwatch.runtime.frame import Frame


@pytest.fixture(autouse=True)
def _short_deadlines(monkeypatch):
    monkeypatch.setattr(live, "LOST_AFTER_S", 0.3)
    monkeypatch.setattr(live, "_HUNG_AFTER_S", 0.6)


def source_of(*connections):
    """Each attempt to connect takes the next generator function; the last serves from then on."""
    attempts = itertools.chain(connections, itertools.repeat(connections[-1]))
    return LiveSource(lambda: next(attempts)(), lambda frame: frame, name="camera", kind="camera")


def working(count=None):
    for seed in itertools.islice(itertools.count(), count):
        yield Frame(scene(seed=seed))
        time.sleep(0.005)


def failing(error, after=0):
    def connect():
        yield from working(after)
        raise error

    return connect


def wait_until(condition, timeout_s=20):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    return result


def consume(source):
    frames = []
    thread = threading.Thread(target=lambda: frames.extend(source), daemon=True)
    thread.start()
    return thread, frames


@pytest.mark.parametrize(("seeds", "served"), [((1, 2, 3, 4), 4), ((1, 2, 2, 2), 2)])
def test_a_slow_consumer_gets_the_newest_frame_that_is_not_a_repeat(seeds, served):
    busy, sent, done = threading.Event(), threading.Event(), threading.Event()

    def connect():
        yield Frame(scene())
        busy.wait()
        yield from (Frame(scene(seed=seed)) for seed in seeds)
        sent.set()
        done.wait()

    with source_of(connect) as source:
        frames = iter(source)
        next(frames)
        busy.set()
        sent.wait()
        frame = next(frames)
        done.set()
    assert (frame.counts == scene(seed=served)).all() and not frame.ffc
    assert (frame.index, source.dropped) == (1, 3)


def test_a_read_that_never_returns_is_reported_and_replaced():
    released, plugged_in = threading.Event(), threading.Event()

    def hanging():
        yield from working(3)
        released.wait()

    def later():
        yield from working() if plugged_in.is_set() else failing(CameraAwayError("it is unplugged"))()

    with source_of(hanging, later) as source:
        _, frames = consume(source)
        wait_until(lambda: source.fault == "it is unplugged")
        before = len(frames)
        plugged_in.set()
        wait_until(lambda: len(frames) > before and source.fault is None)
        assert not released.is_set()
        released.set()


def test_stopping_does_not_wait_for_a_hung_driver():
    released = threading.Event()

    def hanging():
        released.wait()
        yield from ()

    with source_of(hanging) as source:
        thread, _ = consume(source)
        assert "does not answer" in wait_until(lambda: source.fault)
        source.stop()
        thread.join(20)
        assert not thread.is_alive()
        released.set()


def test_a_wrong_format_is_an_error_at_first_and_a_fault_later():
    with source_of(failing(InputError("Wrong format."))) as source, pytest.raises(InputError, match="Wrong format"):
        list(source)
    with source_of(failing(cv2.error("odd"), after=2), failing(InputError("Wrong format."))) as source:
        thread, _ = consume(source)
        wait_until(lambda: source.fault == "Wrong format")
        assert thread.is_alive()


def test_a_camera_that_is_not_plugged_in_is_waited_for():
    with open_source("/dev/v4l/by-id/usb-not-plugged-in") as source:
        thread, _ = consume(source)
        assert "no such device" in wait_until(lambda: source.fault)
        assert source.live and thread.is_alive()


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:s3cr@t/x@camera.invalid/live",
        "RTSP://admin:s3cr!t@camera.invalid/live",
        "http://camera.invalid/video?user=admin&password=s3cret",
        "rtspsrc location=rtsp://camera.invalid user-pw=s3cret ! decodebin",
        "rtspsrc location=rtsp://admin:s3cr!t@camera.invalid ! decodebin",
    ],
)
def test_passwords_stay_out_of_names(address, monkeypatch):
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: True)
    name = open_source(address).name  # never iterated, so nothing is contacted
    assert "s3cr" not in name and "camera.invalid" in name


def test_addresses_and_pipelines_that_cannot_work_are_refused(monkeypatch):
    with pytest.raises(InputError, match="rtsp://HOST/PATH"):
        open_source("rstp://camera.invalid/live")
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: False)
    with pytest.raises(InputError, match="no GStreamer"):
        open_source("videotestsrc ! videoconvert")
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: True)
    assert "appsink drop=true" in gstreamer.GStreamerPipeline("videotestsrc ! videoconvert").text
