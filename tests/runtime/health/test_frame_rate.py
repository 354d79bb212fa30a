from thermwatch.runtime.health.frame_rate import FrameRateMonitor


def play(*spells, min_fps=None):
    """Each spell is (seconds, frames a second, keywords). Give what is wrong at the end of each."""
    pace, now, frames, wrong = FrameRateMonitor(0, min_fps), 0, 0, []
    for seconds, fps, changed in spells:
        for _ in range(seconds):
            now, frames = now + 1, frames + fps
            seen = pace.observe(now, frames, **{"camera_fault": None, "engine_failed": False, "busy": ()} | changed)
        wrong.append({one.kind for one in seen if one.present} | ({"restart"} if pace.needs_restart else set()))
    return wrong


def test_the_rate_is_judged_against_its_own_best_unless_a_floor_is_set():
    spells = (60, 30, {}), (60, 20, {}), (3600, 10, {}), (60, 30, {})
    assert play(*spells) == [set(), set(), {"frame_rate_low"}, set()]
    assert play(*spells, min_fps=8) == [set()] * 4


def test_a_lost_camera_is_neither_a_hang_nor_a_low_rate_when_it_returns():
    lost = {"camera_fault": "unplugged"}
    assert play((60, 30, {}), (3600, 0, lost), (1, 0, {}), (2, 30, {})) == [set(), {"camera_lost"}, set(), set()]


def test_a_lost_camera_does_not_hide_a_hang():
    both = {"camera_fault": "unplugged", "busy": ["segment"]}
    assert play((60, 30, {}), (10, 0, both))[-1] == {"camera_lost", "stage_hung", "restart"}


def test_building_an_engine_is_reported_but_given_time():
    building = {"busy": ["segment"]}
    expected = [set(), {"stage_hung"}, {"stage_hung", "restart"}]
    assert play((20, 0, building), (600, 0, building), (900, 0, building)) == expected


def test_an_engine_that_keeps_failing_asks_for_a_new_process():
    failing = {"engine_failed": True}
    assert play((60, 30, {}), (30, 30, failing), (60, 30, failing), (1, 30, {})) == [set(), set(), {"restart"}, set()]
