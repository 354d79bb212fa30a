import cv2
import numpy as np
import pytest

from thermwatch.runtime.capture import open_source
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.health.picture import PictureHealth
from thermwatch.runtime.targets import Box, Target

Y, X = np.mgrid[-1:1:128j, -1:1:160j]
SEA_AND_SKY = np.where(Y < 0, 6 * Y - 2, 0)


def faults(picture_k, fps=2, draw=lambda counts, index: None, noisy=True, targets=lambda index: [], **flags):
    """Those of the last frame within 10 s."""
    health, rng = PictureHealth(contacts_only=True), np.random.default_rng(0)
    noise_k = rng.normal(0, 0.05, (8, *X.shape))
    for index in range(int(10 * fps) + 1):
        counts = (100 * (288 + picture_k + np.roll(noise_k[index % 8 * noisy], index * noisy))).astype(np.uint16)
        draw(counts, index)
        observations = health.observe(Frame(counts, index / fps, **flags), targets(index), None)
    return [one.kind for one in observations if one.present]


@pytest.mark.parametrize("fps", [0.2, 5])
@pytest.mark.parametrize(
    "shading_k",
    [0 * X, 0.05 * (X**2 + Y**2), -2 * ((X - 0.2) ** 2 + Y**2), 3 / (1 + 0.3 * (X**2 + Y**2)) ** 2 + Y / 4, X / 4],
)
def test_a_covered_lens_is_reported_whatever_its_shading(shading_k, fps):
    assert faults(shading_k, fps) == ["camera_blinded"]


@pytest.mark.parametrize(("px_per_frame", "expected"), [(0, ["camera_blinded"]), (1, [])])
def test_a_speck_shows_that_the_camera_sees_only_if_it_moves(px_per_frame, expected):
    def speck(index):
        return [Target("object", Box(20 + px_per_frame * index, 30, 3, 4), 1.0, np.ones((4, 3), bool))]

    assert faults(0 * X, targets=speck) == expected


@pytest.mark.parametrize("scene_k", [SEA_AND_SKY, 0.4 * (Y > 0) + 0.2 * (X**2 + Y**2), 8 * Y + X])
def test_an_empty_sea_or_sky_is_no_fault(scene_k):
    assert not faults(scene_k)


@pytest.mark.parametrize("fps", [0.2, 5])
def test_a_frozen_picture_is_reported_under_text_that_changes(fps):
    def clock(counts, index):
        text = cv2.putText(np.zeros(X.shape, np.uint8), f"12:00:{index:02d}", (4, 120), cv2.FONT_HERSHEY_PLAIN, 1, 255)
        counts[text > 127] = 30000

    assert faults(SEA_AND_SKY, fps, clock, noisy=False) == ["camera_frozen"]
    assert not faults(SEA_AND_SKY, fps, clock)


@pytest.mark.parametrize("live", [False, True])
def test_a_frozen_picture_is_told_from_a_live_one_through_compression(tmp_path, live):
    path, rng, health = str(tmp_path / "clip.mp4"), np.random.default_rng(0), PictureHealth(contacts_only=True)
    writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"mp4v"), 5, (160, 128), isColor=False)
    for index in range(50):
        if live or not index:
            picture = (128 + 12 * SEA_AND_SKY + cv2.GaussianBlur(rng.normal(0, 14, X.shape), (0, 0), 1)).astype(
                np.uint8
            )
        writer.write(cv2.putText(picture.copy(), f"12:00:{index:02d}", (4, 120), cv2.FONT_HERSHEY_PLAIN, 1, 255))
    writer.release()
    with open_source(path) as frames:
        kinds = {one.kind for frame in frames for one in health.observe(frame, [], None) if one.present}
    assert kinds == (set() if live else {"camera_frozen"})


def test_a_shutter_that_never_finishes_is_reported():
    assert faults(SEA_AND_SKY, ffc=True) == ["camera_frozen"]
