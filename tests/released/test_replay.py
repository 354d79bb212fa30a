"""The alerts that whole recordings give. `python -m tests.released.test_replay` stores them anew."""

from pathlib import Path

import pytest

from tests.released.stories import STORIES
from thermwatch.runtime import Pipeline

HERE = Path(__file__).parent


def replay(story):
    with Pipeline(model=HERE / "v1/model.onnx", threads=1) as pipeline:
        alerts = [alert for frame in story() for alert in pipeline.process(frame).alerts]
    return "".join(
        f"{one.time_s:4.1f} s  {one.number} {one.kind} {one.state} {[*one.box]}  {one.text}\n" for one in alerts
    )


@pytest.mark.parametrize("story", STORIES)
def test_a_recording_gives_its_stored_alerts(story):
    assert replay(story) == (HERE / f"alerts/{story.__name__}.txt").read_text()


if __name__ == "__main__":
    for story in STORIES:
        (HERE / f"alerts/{story.__name__}.txt").write_text(replay(story))
