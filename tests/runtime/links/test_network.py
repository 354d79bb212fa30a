"""Links over UDP and TCP, on loopback."""

import json
import random
import socket
import termios
import tracemalloc
from contextlib import ExitStack, suppress

import pytest

from tests.runtime.links.rig import Peer, Rig, checked, frame, only, seen
from tests.runtime.navigation.talker import sentence
from tests.runtime.rig import eventually
from thermwatch.common.errors import InputError
from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.links import port, sockets
from thermwatch.runtime.links.link import Link
from thermwatch.runtime.links.links import Links
from thermwatch.runtime.links.settings import LinkSettings
from thermwatch.runtime.links.transports import connect
from thermwatch.runtime.mode import LIVE
from thermwatch.runtime.navigation import Navigation

SCHEMES = ["udp", "tcp", "udp-listen", "tcp-listen"]


def alarms(wire):
    return {fields[-1] for fields in only("ALR", checked(wire)) if fields[2:4] == ["A", "V"]}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_nothing_raised_while_nobody_is_there_is_lost(scheme):
    with Peer(scheme) as peer:
        rig = Rig(peer)
        for track in range(1, 9):
            rig.play(2, [seen(track=track, box=None)])
        assert rig.faults() == {"port_lost"}
        assert "cable" not in rig.link.fault
        peer.plug()
        assert alarms(rig.play(6)) == {f"HOT HULL T{track:02d}" for track in range(1, 9)}
        eventually(lambda: rig.play(0.1) is None or not rig.faults())
        rig.link.port.close()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("allowed", [None, True])
def test_a_network_link_acknowledges_only_if_it_is_configured_to(scheme, allowed):
    with Peer(scheme) as peer:
        rig = Rig(peer, acknowledge=allowed)
        peer.plug()
        rig.play(3, [seen()])
        peer.write(sentence("CAACN,,TWX,10200,1,S,C") + sentence("CAACN,,TWX,10200,1,A,C") + sentence("HEHDT,9,T"))
        refusals = only("ARC", checked(rig.play(1, [seen()])))
        rig.link.port.close()
    assert (rig.manager.active[0].acknowledged, len(refusals)) == ((True, 0) if allowed else (False, 2))
    assert rig.navigation.heading_deg.get() == 9


@pytest.mark.parametrize("scheme", ["udp-listen", "tcp-listen"])
def test_a_listener_without_a_host_is_on_loopback_and_is_not_shared(scheme):
    address = f"{scheme}://:{Peer(scheme).address[1]}"
    listener = connect(address, 0)
    assert listener._socket.getsockname()[0] == "127.0.0.1"
    with pytest.raises(InputError, match="in use"):
        connect(address, 0)
    listener.close()


def test_a_file_run_refuses_a_server_that_is_not_there():
    with pytest.raises(InputError, match="refuses the connection"), Link(LinkSettings(address=Peer("tcp").path)):
        pass


def test_a_late_client_hears_what_is_outstanding_and_a_deaf_one_delays_nobody(monkeypatch):
    monkeypatch.setattr(sockets, "_MAX_LAG_BYTES", 10_000)
    with Peer("tcp-listen") as peer, socket.socket() as deaf:
        rig = Rig(peer)
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        deaf.connect(peer.address)
        rig.play(3, [seen()])
        peer.plug()
        assert alarms(rig.play(1, [seen()])) == {"HOT HULL T01"}
        rig.publish(AlertManager().update(frame(0, still=True), [seen(track=n) for n in range(2, 302)]))
        wire = bytearray()
        eventually(lambda: wire.extend(rig.play(5, [seen()])) or b"HOT HULL T301" in wire)
        assert alarms(bytes(wire)) >= {f"HOT HULL T{track:02d}" for track in range(2, 302)}
        rig.link.port.close()


def test_a_stalled_link_and_a_cut_one_delay_no_alarm_on_the_third(cable):
    with Peer("tcp") as cut, Peer("udp") as sound, ExitStack() as running:
        cut.plug()
        sound.plug()
        settings = [LinkSettings(address=str(one.path), baud=115_200) for one in (cable, cut, sound)]
        links, wires = Links(settings, LIVE, Navigation(), print), {one: bytearray() for one in (cable, cut, sound)}
        links.open()
        running.callback(links.close, 0.1)
        termios.tcflow(cable.near, termios.TCOOFF)

        def heard(peer, track):
            return eventually(lambda: wires[peer].extend(peer.read()) or b"HOT HULL T%02d" % track in wires[peer])

        for track in range(1, 10):
            links.send(AlertManager().update(frame(0, still=True), [seen(track=track)]))
            heard(sound, track)  # while the other two take nothing
            if track == 3:
                heard(cut, 3)
                cut.unplug()
                eventually(lambda: links.outputs[1].fault)
        eventually(lambda: [one.present for one in links.health()] == [True, True, False])
        assert len({one.track for one in links.health()}) == 3
        cut.plug()
        termios.tcflow(cable.near, termios.TCOON)
        assert all(heard(peer, track) for peer in (cut, cable) for track in range(1, 10))


@pytest.mark.parametrize("protocol", ["nmea", "mavlink", "json", "signalk"])
def test_a_flood_costs_bounded_work_and_memory_and_stops_no_alarm(protocol, monkeypatch):
    monkeypatch.setattr(port, "INPUT_BYTES_PER_S", 10_000)
    rng, read = random.Random(0), []
    kinds = [rng.randbytes(4000), b"$" * 4000, b"[" * 4000, b"\xfd" * 4000, sentence("CAACN,,TWX,0,0,Q,C") * 160]
    with Peer("udp-listen") as peer:
        rig = Rig(peer, protocol=protocol)
        peer.plug()
        receive = rig.link._protocol.receive
        rig.link._protocol.receive = lambda data, *rest: read.append(len(data)) or receive(data, *rest)
        wire = b""
        tracemalloc.start()
        for turn in range(40):
            for _ in range(20):
                peer.write(rng.choice(kinds))
            wire += rig.play(0.1, [seen()] * (turn > 20))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        rig.link.port.close()
    assert rig.link.port.bytes_in > 1_000_000
    assert sum(read) < 70_000
    assert held < 1_000_000
    assert b"HOT HULL" in wire


def test_signal_k_gets_one_delta_a_datagram():
    with Peer("udp") as peer:
        peer.plug()
        rig, deltas = Rig(peer, protocol="signalk"), []
        peer.read = lambda: b""
        rig.play(2, [seen(), seen("contact", 2, box=None)])
        rig.play(7)
        with suppress(BlockingIOError):
            while True:
                deltas.append(json.loads(peer.socket.recv(65_536)))
        rig.link.port.close()
    values = [value for delta in deltas for value in delta["updates"][0]["values"]]

    def states(path):
        return [(one["value"]["state"], one["value"]["method"]) for one in values if one["path"].endswith(path)]

    assert states("notifications.thermwatch.hotZone.200") == [("alarm", ["visual", "sound"]), ("alert", ["visual"])]
    assert states("notifications.thermwatch.contact.500") == [("alert", ["visual"]), ("normal", [])]
    assert {"path": "sensors.thermwatch.state", "value": "watching"} in values
