import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.refinement.cases import random_case, softmax
from thermwatch.common.errors import InputError
from thermwatch.runtime.refinement import refine, superpixels


def pieces(labels):
    """The number of 4-connected regions, counted on a grid with a wall between pixels that differ."""
    open_ground = np.zeros((2 * labels.shape[0] - 1, 2 * labels.shape[1] - 1), np.uint8)
    open_ground[::2, ::2] = 1
    open_ground[::2, 1::2] = labels[:, 1:] == labels[:, :-1]
    open_ground[1::2, ::2] = labels[1:] == labels[:-1]
    return cv2.connectedComponents(open_ground, connectivity=4)[0] - 1


def misplaced(labels, truth):
    """Pixels that lie in a superpixel which mostly belongs to the other side."""
    inside, outside = (np.bincount(labels[side], minlength=labels.max() + 1) for side in (truth, ~truth))
    return np.minimum(inside, outside).sum()


def no_targets(image):
    return np.ones((1, *image.shape), np.float32)


@given(
    seed=st.integers(0, 10_000),
    height=st.integers(1, 150),
    width=st.integers(1, 300),
    classes=st.integers(1, 12),
    count=st.integers(1, 3000),
    kind=st.sampled_from(["scene", "flat", "noise"]),
    compactness=st.sampled_from([0.01, 2, 1000]),
)
def test_labels_are_connected_dense_and_repeatable(seed, height, width, classes, count, kind, compactness):
    image, logits = random_case(seed, height, width, classes, flat=kind == "flat")
    if kind == "noise":
        image = np.random.default_rng(seed).random(image.shape, np.float32)
    labels = superpixels(image, softmax(logits), count, compactness=compactness)

    assert labels.dtype == np.int32 and labels.shape == image.shape
    np.testing.assert_array_equal(np.unique(labels), np.arange(pieces(labels)))
    assert labels.max() < 1.2 * count + 2
    np.testing.assert_array_equal(labels, superpixels(image, softmax(logits), count, compactness=compactness))


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("count", [100, 1600, 6000])
def test_the_count_is_nearly_met(count, flat):
    image, logits = random_case(0, 512, 640, 3, flat)
    assert 0.8 * count <= superpixels(image, softmax(logits), count).max() + 1 <= count


def test_they_follow_an_edge_that_only_the_image_shows():
    image = np.random.default_rng(0).normal(0.3, 0.01, (120, 160)).astype(np.float32)
    truth = cv2.circle(np.zeros(image.shape, np.uint8), (77, 61), 37, 1, -1) > 0
    image[truth] += 0.2
    assert misplaced(superpixels(image, no_targets(image), 100), truth) <= 5
    assert misplaced(superpixels(image, no_targets(image), 100, compactness=1000), truth) > 200


@pytest.mark.parametrize("sides", [(0, 1), (1, 2), (3, 6)])
def test_they_follow_an_edge_that_only_the_network_sees(sides):
    image, probabilities = np.full((120, 160), 0.5, np.float32), np.zeros((7, 120, 160), np.float32)
    truth = cv2.circle(np.zeros(image.shape, np.uint8), (77, 61), 37, 1, -1) > 0
    probabilities[sides[0]], probabilities[sides[1]] = ~truth, truth
    assert misplaced(superpixels(image, probabilities, 100), truth) <= 5
    assert misplaced(superpixels(image, probabilities, 100, semantic_weight=0), truth) > 200


def test_the_gradient_term_parts_rough_from_smooth_of_the_same_mean():
    truth = cv2.circle(np.zeros((120, 160), np.uint8), (77, 61), 37, 1, -1) > 0
    image = (0.5 + truth * np.resize([0.01, 0.01, -0.01, -0.01], 160)).astype(np.float32)
    without, weighed = (superpixels(image, no_targets(image), 100, gradient_weight=weight) for weight in (0, 20))
    assert misplaced(weighed, truth) < 0.7 * misplaced(without, truth)


def test_a_tiny_target_gets_a_superpixel_wherever_it_lies():
    image = np.full((48, 48), 0.5, np.float32)
    for corner in range(46):
        probabilities = np.zeros((2, 48, 48), np.float32)
        probabilities[1, corner : corner + 3, 45 - corner : 48 - corner] = 1
        probabilities[0] = 1 - probabilities[1]
        assert misplaced(superpixels(image, probabilities, 11), probabilities[1] > 0) <= 3, corner


@pytest.mark.parametrize("function", [superpixels, refine])
def test_layout_and_precision_make_no_difference(function):
    image, logits = random_case(2, 70, 90, 3)
    probabilities = softmax(logits)
    expected = function(image, probabilities)
    for stored in (
        lambda array: array.astype(np.float64),
        np.asfortranarray,
        lambda array: array[..., ::-1, :].copy()[..., ::-1, :],
        lambda array: np.pad(array, 3, constant_values=np.nan)[(slice(3, -3),) * array.ndim],
    ):
        np.testing.assert_array_equal(function(stored(image), stored(probabilities)), expected)


@pytest.mark.parametrize("function", [superpixels, refine])
@pytest.mark.parametrize(
    ("spoil", "parameters", "message"),
    [
        (lambda image, p: (image * 255, p), {}, "between 0 and 1. Scale it"),
        (lambda image, p: (image * np.nan, p), {}, "between 0 and 1. Scale it"),
        (lambda image, p: (image, np.log(p)), {}, "softmax"),
        (lambda image, p: (image, p.transpose(1, 2, 0)), {}, r"\(classes, H, W\), got"),
        (lambda image, p: (image[:0], p[:, :0]), {}, r"\(classes, H, W\), got"),
        (lambda image, p: (image, np.zeros((257, *image.shape))), {}, "at most 256 classes"),
        (lambda image, p: (np.zeros((1, 9000)), np.ones((1, 1, 9000))), {}, "8192 pixels"),
        (lambda *both: both, {"count": 0}, "count"),
        (lambda *both: both, {"compactness": float("nan")}, "compactness"),
        (lambda *both: both, {"beta": 1}, "beta"),
    ],
)
def test_wrong_input_is_explained(function, spoil, parameters, message):
    image, logits = random_case(0, 20, 30, 3)
    with pytest.raises(InputError, match=message):
        function(*spoil(image, softmax(logits)), **parameters)


def test_a_second_start_compiles_nothing_and_an_empty_sea_loads_all_that_a_target_needs():
    script = """
import numpy as np
from thermwatch.runtime.refinement import refine_scores, superpixels
image, scores = np.zeros((30, 30), np.float32), np.zeros((2, 30, 30), np.float32)
superpixels(image, scores)
refine_scores(image, scores, logits=True)
print("a target appears")
scores[1, 5:20, 5:20] = 1
refine_scores(image[:29, :29], scores[:, :29, :29], logits=True)
"""
    exec(script)
    environment = {**os.environ, "NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert "data loaded" in log.stdout and "data saved" not in log.stdout
    assert log.stdout.endswith("a target appears\n")
