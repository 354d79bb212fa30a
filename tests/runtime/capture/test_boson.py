import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.capture.boson_port import GAIN, REFRESH_TABLE, RUN_SHUTTER, TLINEAR, USB_MODE, BosonPort
from tests.runtime.capture.samples import celsius, scene
from thermwatch.runtime.capture.cameras import boson
from thermwatch.runtime.capture.cameras.boson import BosonControl, decode_packet, encode_packet
from thermwatch.runtime.frame import Frame, LinearScale


def test_packets_match_an_exchange_with_a_real_camera():
    assert encode_packet(1, 0x00050002, 0xFFFFFFFF, b"") == bytes.fromhex("8E 00 00000001 00050002 FFFFFFFF 010B AE")
    reply = bytes.fromhex("8E 00 00000001 00050002 00000000 00016D94 3010 AE")
    assert decode_packet(reply) == (1, 0x00050002, 0, bytes.fromhex("00016D94"))
    assert decode_packet(reply.replace(b"\x6d", b"\x6c")) is None


@given(st.lists(st.sampled_from([0x8E, 0x9E, 0xAE, 0x81, 0x91, 0xA1, 0])).map(bytes))
def test_framing_bytes_are_escaped(payload):
    wire = encode_packet(0xAE, 2, 0, payload)
    assert wire.count(0x8E) == wire.count(0xAE) == 1
    assert decode_packet(b"noise" + wire) == (0xAE, 2, 0, payload)


def test_automatic_gain_is_locked_and_linear_mode_turned_on():
    with BosonPort(gain=2, linear=False) as port:
        frame = BosonControl(lambda: port.name)(Frame(scene()), None)
    assert port.state == {GAIN: 0, USB_MODE: 2, TLINEAR: 1}
    assert port.commands[-1] == RUN_SHUTTER
    assert frame.radiometry == LinearScale(0.01) and frame.ffc


def test_a_camera_that_is_set_up_is_left_alone():
    with BosonPort(gain=1) as port:
        frame = BosonControl(lambda: port.name)(Frame(scene()), None)
    assert not port.commands and not frame.ffc


def test_a_change_of_gain_is_caught_on_its_first_frame():
    with BosonPort() as port:
        watch = BosonControl(lambda: port.name)
        before = watch(Frame(scene(level=29000)), None)
        port.state[GAIN] = 1
        after = watch(Frame(scene(level=14500)), None)
    assert np.median(celsius(after)) == pytest.approx(np.median(celsius(before)), abs=0.05)
    assert after.ffc


def test_a_new_table_in_telemetry_has_the_gain_checked():
    telemetry = np.zeros(1280, np.uint16)
    with BosonPort() as port:
        watch = BosonControl(lambda: port.name)
        watch(Frame(scene()), telemetry)
        port.state[GAIN], telemetry[79] = 1, 1
        assert watch(Frame(scene()), telemetry).radiometry == LinearScale(0.02)


def test_a_model_without_radiometry_is_only_a_picture():
    with BosonPort(radiometric=False) as port:
        frame = BosonControl(lambda: port.name)(Frame(scene()), None)
    assert frame.radiometry is None and "radiometric models" in frame.picture_only


def test_a_silent_port_gives_no_degrees_until_it_answers(monkeypatch, caplog):
    with BosonPort() as port:
        port.silent = True
        monkeypatch.setattr(boson, "_ASK_AGAIN_S", 0)
        watch = BosonControl(lambda: port.name)
        assert watch(Frame(scene()), None).radiometry is None
        assert "cannot be checked" in caplog.text
        port.silent = False
        assert watch(Frame(scene()), None).radiometry == LinearScale(0.01)


@pytest.mark.parametrize("function", [TLINEAR, GAIN - 1, REFRESH_TABLE, RUN_SHUTTER])
@pytest.mark.parametrize("trouble", [0x283, None], ids=["busy", "no reply"])
def test_one_busy_or_lost_reply_costs_nothing(function, trouble):
    with BosonPort(gain=2, linear=False) as port:
        port.troubles[function] = [trouble]
        frame = BosonControl(lambda: port.name)(Frame(scene()), None)
    assert frame.radiometry == LinearScale(0.01)
    assert port.commands[-3:] == [REFRESH_TABLE, REFRESH_TABLE, RUN_SHUTTER]


@pytest.mark.parametrize("troubles", [[0x283] * 3, [None] * 2, [0x201]], ids=["busy", "silent", "error"])
def test_a_set_up_that_was_cut_short_gives_no_degrees_until_it_is_finished(monkeypatch, troubles):
    with BosonPort(linear=False) as port:
        port.troubles[REFRESH_TABLE] = list(troubles)
        watch = BosonControl(lambda: port.name)
        assert watch(Frame(scene()), None).picture_only
        later_s = boson.time.monotonic() + 10
        monkeypatch.setattr(boson.time, "monotonic", lambda: later_s)
        assert watch(Frame(scene()), None).radiometry == LinearScale(0.01)
    assert port.commands[-3:] == [REFRESH_TABLE, REFRESH_TABLE, RUN_SHUTTER]


@pytest.mark.parametrize(("own", "wanted", "gain", "scale"), [(0, "low", 1, 0.02), (1, "high", 0, 0.01)])
def test_the_gain_can_be_chosen(own, wanted, gain, scale):
    with BosonPort(gain=own) as port:
        frame = BosonControl(lambda: port.name, wanted)(Frame(scene()), None)
    assert (port.state[GAIN], frame.radiometry) == (gain, LinearScale(scale))
