import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.links.rig import BOX, frame, seen
from thermwatch.runtime.alerts import KINDS, Alert, AlertManager, wording
from thermwatch.runtime.alerts.settings import AlertSettings, IgnoreZone
from thermwatch.runtime.navigation.view import Identity, Sighting, View
from thermwatch.runtime.targets import Box, Observation

NORMAL = [seen(present=False)]


class Watch:
    def __init__(self, fps=10, **settings):
        self.manager, self.fps, self.count, self.journal = AlertManager(AlertSettings(**settings)), fps, 0, []

    def play(self, seconds, observations=(), camera="", **fields):
        changes = []
        for _ in range(round(seconds * self.fps)):
            changes += self.manager.update(frame(self.count / self.fps, **fields), observations, camera)
            self.count += 1
        self.journal += changes
        return changes


def states(alerts):
    return [alert.state for alert in alerts]


def test_no_two_kinds_share_an_alarm_number():
    numbers = [number for kind in KINDS.values() for number in kind.numbers]
    assert len(set(numbers)) == len(numbers)
    assert max(numbers) <= 999


@pytest.mark.parametrize("fps", [2, 9, 60])
@pytest.mark.parametrize("name", KINDS)
def test_every_kind_is_raised_once_in_its_time_and_ends(name, fps):
    kind, watch = KINDS[name], Watch(fps)
    (raised,) = watch.play(3, [seen(name)])
    assert kind.confirm_s - 1e-3 <= raised.time_s <= kind.confirm_s + 1 / fps
    (ended,) = watch.play(7, [] if kind.subject == "target" else [seen(name, present=False)])
    assert (ended.id, ended.state) == (raised.id, "lost" if kind.subject == "target" else "cleared")
    assert not watch.manager.active


def test_a_glint_raises_nothing_even_at_one_frame_in_two_seconds():
    watch = Watch(fps=0.5)
    assert not watch.play(4, [seen()]) + watch.play(20, NORMAL)


def test_a_flickering_target_gives_one_alert_and_a_second_target_its_own():
    watch = Watch()
    for i in range(200):
        watch.play(0.1, [seen(present=i % 2 == 0), seen(track=2, present=i > 100)])
    assert [(alert.track, alert.state) for alert in watch.journal] == [(1, "raised"), (2, "raised")]


def test_a_rare_false_target_never_adds_up_to_a_contact():
    watch = Watch(fps=30)
    for i in range(900):
        watch.play(1 / 30, [seen("contact")] if i % 10 == 0 else [])
    assert not watch.journal


def test_a_relapse_is_raised_at_once_and_then_stops_flapping():
    watch = Watch()
    for _ in range(10):
        watch.play(2, [seen()])
        assert watch.manager.active
        watch.play(8, NORMAL)
    assert states(watch.journal) == ["raised", "cleared", "raised"]
    assert states(watch.play(30, NORMAL)) == ["cleared"]


def test_what_is_no_longer_measured_is_lost_and_never_cleared():
    watch = Watch()
    watch.play(2, [seen(delta_k=18.2)])
    (ended,) = watch.play(1, NORMAL) + watch.play(10)
    assert (ended.state, ended.text) == ("lost", "LOST HOT HULL T01 +18K")


def test_one_normal_frame_after_a_gap_does_not_clear():
    watch = Watch()
    watch.play(2, [seen()])
    assert not watch.play(4.9) + watch.play(0.2, NORMAL)


def test_a_shutter_neither_confirms_nor_loses():
    watch = Watch()
    assert not watch.play(3, [seen()], ffc=True)
    assert states(watch.play(2, [seen()]) + watch.play(6, ffc=True) + watch.play(1, [seen()])) == ["raised"]


def test_a_slow_camera_that_repeats_its_frames_keeps_the_same_times():
    watch = Watch(fps=30)
    for i in range(300):
        watch.play(1 / 30, [seen(), seen("contact")] if i < 60 and i % 5 == 0 else [], ffc=i % 5 > 0)
    assert [(a.state, a.time_s) for a in watch.journal] == [("raised", 0.5), ("raised", 1), ("lost", 7), ("lost", 7)]


def test_a_fire_that_changes_track_stays_one_alert():
    watch = Watch()
    watch.play(2, [seen(track=1)])
    (update,) = watch.play(10, [seen(track=2)])
    assert (update.id, update.state, update.track, update.text) == (watch.journal[0].id, "updated", 2, "HOT HULL T02")
    assert states(watch.play(6, [seen(track=2, present=False)])) == ["cleared"]


@pytest.mark.parametrize(("acknowledged", "box"), [(True, BOX), (False, Box(400, 200, 40, 10))])
def test_another_fire_is_not_taken_for_the_first(acknowledged, box):
    watch = Watch()
    (first,) = watch.play(2, [seen(track=1)])
    if acknowledged:
        watch.manager.acknowledge(first.id)
    assert states(watch.play(2, [seen(track=2, box=box)])) == ["raised"]


def hot(delta_k=6.0, place=1, size=0.1):
    return Observation("hot_zone", True, 1, BOX, delta_k, place=place, size=size)


@pytest.mark.parametrize("fps", [0.2, 2, 60])
@pytest.mark.parametrize(
    ("later", "text"),
    [
        ([hot(), hot(3, place=2)], "HOT HULL T01 +3K WORSE"),
        ([hot(20)], "HOT HULL T01 +20K WORSE"),
        ([hot(size=0.25)], "HOT HULL T01 +6K WORSE"),
        ([hot(9, size=0.15)], None),
    ],
)
def test_worse_is_news_once_even_after_an_acknowledgement(later, text, fps):
    watch = Watch(fps)
    (first,) = watch.play(10, [hot()])
    watch.manager.acknowledge(first.id)
    news = [(alert.id, alert.state, alert.acknowledged, alert.text) for alert in watch.play(15, later)]
    assert news == [(first.id, "raised", False, text)] * bool(text)


def test_a_fire_that_dies_down_and_flares_up_is_news():
    watch = Watch()
    for delta_k in (60, 10, 60):
        watch.play(7, [hot(delta_k)])
    assert states(watch.journal) == ["raised", "raised"]


@pytest.mark.parametrize("fps", [0.01, 0.2])
def test_between_sparse_frames_a_finding_is_neither_dropped_nor_lost(fps):
    watch = Watch(fps)
    watch.play(3 / fps)
    assert states(watch.play(1 / fps, [seen()]) + watch.play(1 / fps) + watch.play(1 / fps, [seen()])) == ["raised"]
    assert states(watch.play(4 / fps, NORMAL)) == ["cleared"]


@pytest.mark.parametrize("acknowledged", [False, True])
@pytest.mark.parametrize(("box", "end"), [(BOX, "cleared"), (Box(400, 20, 9, 9), "lost")])
def test_a_fire_keeps_its_id_through_a_restart_and_clears_only_in_its_place(acknowledged, box, end):
    before, watch = Watch(), Watch()
    (first,) = journal = before.play(2, [seen(track=7)])
    watch.manager.restore(journal + (before.manager.acknowledge(first.id) if acknowledged else []), 0)
    changes = watch.play(70, [seen(box=box)]) + watch.play(6, NORMAL)
    assert [(alert.id, alert.state) for alert in changes] == [(first.id, "raised"), (first.id, end)]


@pytest.mark.parametrize(("first", "expected"), [([], []), ([seen()], ["raised"])])
def test_after_a_slow_first_frame_a_finding_needs_both_frames(first, expected):
    manager = AlertManager()
    assert states(manager.update(frame(0), first) + manager.update(frame(3), [seen()])) == expected


def test_a_name_that_comes_later_updates_the_alert_once():
    manager, texts, name = AlertManager(), [], Identity(257123000, "NORDIC STAR")
    for index, known in enumerate([{}] * 10 + [{"no_ais": True}] * 3 + [{"ais": name}] * 3 + [{}]):
        view = View(None, None, (9, 9), [], {1: Sighting(100.0 + index, 926.0, **known)})
        changes = manager.update(frame(index / 10), [Observation("contact", True, 1, BOX, detail="ship")], "bow", view)
        texts += [f"{alert.state}: {alert.text}" for alert in changes]
    assert texts == [
        "raised: CONTACT T01 bow BRG 105 0.50NM SHIP",
        "updated: CONTACT T01 bow BRG 110 0.50NM NO AIS SHIP",
        "updated: CONTACT T01 bow BRG 113 0.50NM NORDIC STAR 257123000 SHIP",
    ]
    assert wording.moved(manager.active[0], None).text == "CONTACT T01 bow NORDIC STAR 257123000 SHIP"


def test_stills_are_alerted_on_at_once_and_leave_nothing_behind():
    manager = AlertManager()
    observations = [seen("contact", track) for track in range(40)] + [seen(), seen("cold_zone", present=False)]
    for name in ("a.png", "b.png"):
        alerts = manager.update(frame(0, still=True, file=name), observations)
        assert [(alert.state, alert.file) for alert in alerts] == [("raised", name)] * 41
    assert not manager.listed


def test_contacts_wait_their_turn_and_an_alarm_does_not():
    watch = Watch(contacts_per_minute=10)
    boats = [seen("contact", track) for track in range(1, 16)]
    assert len(watch.play(3, boats)) == 10
    assert [alert.kind for alert in watch.play(2, [*boats, seen()])] == ["hot_zone"]
    late = watch.play(40, [*boats, seen()])
    assert [b.time_s - a.time_s for a, b in pairwise(late)] == pytest.approx([6] * 4, abs=0.11)


def test_a_contact_that_comes_and_goes_is_announced_once():
    watch = Watch()
    for _ in range(5):
        watch.play(2, [seen("contact")])
        watch.play(8)
    assert states(watch.journal) == ["raised", "lost"]


def test_contacts_can_be_turned_off():
    assert not Watch(contacts_per_minute=0).play(3, [seen("contact")])


@pytest.mark.parametrize(
    ("observation", "camera", "raised"),
    [
        (seen(), "aft", False),
        (seen(), "bow", True),
        (seen("contact"), "aft", True),
        (seen(box=Box(20, 160, 200, 90)), "aft", True),  # centred on the zone, and far larger
    ],
)
def test_ignore_zones(observation, camera, raised):
    zone = IgnoreZone(box=(90, 190, 60, 30), camera="aft", kinds=("hot_zone",))
    assert bool(Watch(ignore=(zone,)).play(2, [observation], camera)) == raised


def test_cameras_keep_their_own_tracks_clocks_and_health():
    manager, alerts = AlertManager(), []
    for i in range(20):
        alerts += manager.update(frame(i / 10), [seen()], "bow") + manager.update(frame(500 + i / 10), [seen()], "aft")
    assert [alert.text for alert in alerts] == ["HOT HULL T01 bow", "HOT HULL T01 aft"]
    assert len({alert.id for alert in alerts}) == len({alert.number for alert in alerts}) == 2
    changes = manager.report([Observation("camera_lost", True, detail="timed out")], 510, "aft")
    assert [alert.text for alert in changes] == ["LOST HOT HULL T01 aft", "NO CAMERA aft timed out"]
    assert [alert.camera for alert in manager.active] == ["bow", "aft"]


def test_an_alert_stays_listed_until_it_has_both_ended_and_been_acknowledged():
    watch = Watch()
    first, second = watch.play(2, [seen(track=1), seen(track=2)])
    with ThreadPoolExecutor(4) as threads:
        changes = [alert for result in threads.map(watch.manager.acknowledge, [first.id] * 20) for alert in result]
    assert states(changes) == ["acknowledged"]
    watch.play(6)
    assert [alert.id for alert in watch.manager.listed] == [second.id]
    watch.manager.acknowledge(second.id)
    assert not watch.manager.listed


def test_a_restart_announces_what_was_unacknowledged_and_ends_the_rest():
    watch = Watch()
    watch.play(2, [seen("cold_zone", 9)])
    watch.play(6, [seen(), seen("rising"), seen("contact"), Observation("board_hot", True)])
    watch.journal += watch.manager.acknowledge(next(a.id for a in watch.journal if a.kind == "rising"))
    journal = [msgspec.json.decode(msgspec.json.encode(alert), type=Alert) for alert in watch.journal]

    for _ in range(2):
        watch = Watch()
        announced = watch.manager.restore(journal, 0)
        journal += announced
        assert {alert.text for alert in watch.manager.listed} == {
            "BEFORE RESTART HOT HULL T01",
            "BEFORE RESTART COMPUTER HOT",
            "LOST BEFORE RESTART COLD HULL T09",
        }
        assert set(watch.manager.listed) <= set(announced)
    assert {alert.kind for alert in journal if alert.state == "lost"} == {"cold_zone", "rising", "contact"}

    # The new run's track 1 is another ship, and says nothing about the old one.
    assert [a.kind for a in watch.play(50, [*NORMAL, Observation("board_hot", False)], camera="")] == ["board_hot"]
    assert [(a.kind, a.state) for a in watch.play(20, camera="renamed")] == [("hot_zone", "lost")]
    assert watch.play(2, [seen()])[0].id > max(alert.id for alert in journal)


def test_stepping_the_wall_clock_changes_nothing():
    def run(step):
        watch = Watch()
        for hours, observations in enumerate([[seen()], NORMAL, [seen()], NORMAL]):
            watch.play(8, observations, utc=datetime(2030, 1, 1, tzinfo=timezone.utc) + step * (-1) ** hours)
        return [(alert.state, alert.time_s) for alert in watch.journal]

    assert len(run(timedelta())) == 3
    assert run(timedelta(hours=1)) == run(timedelta())


def test_ten_thousand_brief_targets_leave_a_bounded_state():
    manager, sizes = AlertManager(), []
    for i in range(3000):
        tracks = range(i // 3 * 10, i // 3 * 10 + 10)
        observations = [seen("contact", track) for track in tracks] + [seen(track=i // 3, box=Box(i // 3, 0, 1, 1))]
        manager.update(frame(i / 2), observations)
        if i % 600 == 599:
            sizes.append(len(pickle.dumps((manager._cameras, manager.listed))))
    assert max(sizes) < 1.1 * sizes[0] < 30_000


def test_numpy_numbers_reach_the_journal():
    observation = seen(track=np.int64(3), box=Box(*np.arange(1, 5)), delta_k=np.float32(5.26))
    (alert,) = AlertManager().update(frame(np.float64(0), still=True), [observation])
    line = msgspec.json.decode(msgspec.json.encode(alert))
    assert (line["track"], line["box"], line["delta_k"]) == (3, [1, 2, 3, 4], 5.3)


@given(st.lists(st.tuples(st.sampled_from([True, False, None, "acknowledge"]), st.integers(1, 3), st.integers(1, 7))))
def test_changes_always_follow_the_state_diagram(script):
    watch = Watch(fps=2)
    for action, track, seconds in script:
        if action == "acknowledge":
            watch.journal += watch.manager.acknowledge(track)
        else:
            watch.play(seconds, [] if action is None else [seen(track=track, present=action)])
    active = set()
    for alert in watch.journal:
        if alert.state not in ("acknowledged", "updated"):
            assert (alert.id in active) == (alert.state != "raised")
            active ^= {alert.id}
    assert active == {alert.id for alert in watch.manager.active}


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (AlertSettings, {"ignore": [{"box": [0, 0, 0, 5]}]}, "box"),
        (AlertSettings, {"ignore": [{"box": [0, 0, 5, 5], "kinds": ["camera_lost"]}]}, "choose from"),
    ],
)
def test_settings_that_would_break_or_hide_alerts_are_refused(kind, values, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert(values, kind)


def test_the_manual_lists_the_table_as_it_is():
    manual = (Path(__file__).parents[3] / "docs/reference/alerts.md").read_text(encoding="utf-8")
    for name, kind in KINDS.items():
        priority = kind.priority.name.lower() + ", blinding" * kind.blinds
        assert f"| `{name}` | {kind.title} | {priority} | {kind.numbers[0]}-{kind.numbers[-1]} |" in manual
