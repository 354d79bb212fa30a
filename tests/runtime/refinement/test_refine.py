import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.refinement.cases import random_case, softmax
from thermwatch.common.errors import ThermwatchError
from thermwatch.runtime.refinement import cpu, refine, refine_scores


def picture(truth, contrast=0.3):
    noise = np.random.default_rng(0).normal(0, 0.01, truth.shape)
    return (0.45 + contrast * (truth > 0) + noise).astype(np.float32)


def said(mask, sure=0.9, blur=0.0, classes=3):
    """The probabilities of a network that drew this mask."""
    chances = np.stack([np.where(mask == c, sure, (1 - sure) / (classes - 1)) for c in range(classes)]).astype(
        np.float32
    )
    return np.stack([cv2.GaussianBlur(chance, (0, 0), blur) for chance in chances]) if blur else chances


def hull(label=1):
    truth = np.zeros((160, 400), np.uint8)
    truth[70:115, 50:350] = truth[45:70, 90:150] = label
    return truth


@pytest.mark.parametrize("contrast", [0.3, 0.08, -0.3])
@pytest.mark.parametrize(("sure", "blur"), [(0.9, 0), (0.98, 2)])
@pytest.mark.parametrize(("label", "classes"), [(1, 2), (2, 3), (9, 12)])
def test_the_holes_and_outline_of_a_long_hull_are_mended(label, classes, sure, blur, contrast):
    truth = hull(label)
    drawn = np.roll(truth, (2, -3), (0, 1))
    drawn[85:95, 120:130] = drawn[90:96, 250:270] = drawn[70:78, 300:310] = 0
    refined = refine(picture(truth, contrast), said(drawn, sure, blur, classes))

    assert refined[80:105, 60:340].all()
    assert np.count_nonzero(refined != truth) < 0.1 * np.count_nonzero(drawn != truth)


def test_a_patch_of_the_wrong_class_is_outvoted():
    truth, drawn = hull(), hull()
    drawn[85:95, 120:132] = 2
    np.testing.assert_array_equal(refine(picture(truth), said(drawn)), truth)


def test_a_gap_that_the_image_shows_stays_open():
    truth = hull()
    truth[85:95, 120:130] = 0
    np.testing.assert_array_equal(refine(picture(truth), said(truth)), truth)


def test_a_sure_network_keeps_its_outline_where_the_image_shows_none():
    truth = hull()
    assert np.count_nonzero(refine(picture(truth, contrast=0), said(truth, sure=0.999)) != truth) < 10


@pytest.mark.parametrize("sure", [0.4, 1])
@pytest.mark.parametrize("contrast", [0, 0.3])
def test_a_3x3_target_stays_whole_wherever_it_lies(sure, contrast):
    for corner in range(46):
        truth = np.zeros((48, 48), np.uint8)
        truth[corner : corner + 3, 45 - corner : 48 - corner] = 2
        probabilities = np.where(truth > 0, said(truth, sure), said(truth, 0.99))
        np.testing.assert_array_equal(refine(picture(truth, contrast), probabilities), truth)


@given(st.integers(0, 10_000), st.integers(1, 90), st.integers(1, 120), st.integers(1, 6), st.floats(0, 3))
def test_no_target_is_erased_or_invented(seed, height, width, classes, noise):
    image, logits = random_case(seed, height, width, classes)
    logits += np.random.default_rng(seed).normal(0, noise, logits.shape).astype(np.float32)
    before, (after, confidence) = logits.argmax(0).astype(np.uint8), refine_scores(image, logits, logits=True)

    assert after.dtype == np.uint8 and after.max() < classes
    count, pieces = cv2.connectedComponents(before)
    assert np.bincount(pieces[after == before], minlength=count)[1:].all()
    count, pieces = cv2.connectedComponents(after | before)
    assert np.bincount(pieces[before > 0], minlength=count)[1:].all()
    np.testing.assert_array_equal(refine_scores(image, logits, logits=True)[0], after)
    np.testing.assert_array_equal(refine_scores(image, logits, logits=True, refine=False)[1], confidence)


@pytest.mark.parametrize("logits", [True, False])
def test_unrefined_it_is_the_networks_mask_and_confidence(logits):
    image, scores = random_case(5, 60, 90, 4)
    probabilities = softmax(scores)
    mask, confidence = refine_scores(image, scores + 1000 if logits else probabilities, logits=logits, refine=False)
    np.testing.assert_array_equal(mask, (scores + 1000 if logits else probabilities).argmax(0))
    np.testing.assert_allclose(confidence, 255 * (1 - probabilities[0]) * (mask > 0), atol=0.6)


def test_only_the_surroundings_of_targets_are_clustered(monkeypatch):
    active_cells, cluster = [], cpu.cluster
    monkeypatch.setattr(cpu, "cluster", lambda *given: active_cells.append(given[-1].sum()) or cluster(*given))
    truth = np.zeros((512, 640), np.uint8)
    assert not refine(picture(truth), said(truth)).any()
    truth[200:203, 200:203] = 1
    refine(picture(truth), said(truth))
    assert active_cells == [0, 9]


@pytest.mark.parametrize(
    "parameter",
    ["count", "compactness", "semantic_weight", "gradient_weight", "noise_weight", "ambiguity", "colour_threshold"],
)
def test_every_parameter_has_an_effect(parameter):
    image, logits = random_case(1, 120, 160, 3)
    value = np.float32(0) if parameter == "ambiguity" else 90
    assert (refine(image, softmax(logits), **{parameter: value}) != refine(image, softmax(logits))).any()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_score_that_is_not_finite_is_never_taken_for_an_empty_sea(value):
    scores = np.zeros((3, 20, 30), np.float32)
    scores[1, 19, 29] = value
    with pytest.raises(ThermwatchError, match="NaN or infinite"):
        refine_scores(np.zeros((20, 30), np.float32), scores, logits=True)


def test_doubt_between_two_classes_does_not_lower_the_confidence():
    probabilities = np.zeros((3, 32, 32), np.float32)
    probabilities[0], probabilities[:, 10:16, 10:16] = 1, np.array([0.02, 0.5, 0.48])[:, None, None]
    assert refine_scores(probabilities[1], probabilities, logits=False)[1][12, 12] == 250
