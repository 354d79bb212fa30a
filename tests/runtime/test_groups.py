"""The compiled grouping of pixels, against OpenCV's."""

import cv2
import numpy as np
import pytest

from thermwatch.runtime.groups import groups


@pytest.mark.parametrize("share", [0, 0.01, 0.05, 0.3, 1])
@pytest.mark.parametrize("shape", [(1, 70), (70, 1), (61, 83)])
def test_pixels_up_to_two_apart_are_one_group(shape, share):
    claimed = np.random.default_rng(1).random(shape) < share
    count, labels = cv2.connectedComponents(cv2.dilate(claimed.view(np.uint8), np.ones((3, 3), np.uint8)))
    expected = sorted(np.argwhere(claimed & (labels == label)).tolist() for label in range(1, count))
    found = groups(claimed.view(np.uint8))
    assert [np.add(np.argwhere(inside), (y, x)).tolist() for x, y, inside in found] == expected
    assert all(cv2.boundingRect(inside.view(np.uint8)) == (0, 0, *inside.shape[::-1]) for _, _, inside in found)
