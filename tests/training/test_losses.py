import pytest
import torch

from thermwatch.datasets.sample import ANY_SURFACE, IGNORE, LAND, SKY, WATER
from thermwatch.training.losses import _small_target_weights, scene_loss, segmentation_loss

LABELS = torch.zeros(1, 64, 64, dtype=torch.uint8)
LABELS[:, 20:44, 10:50] = 1
IMAGE = 0.3 + 0.4 * LABELS[:, None]


def sure_of(labels, sureness=8.0):
    return sureness * torch.stack([labels == 0, labels == 1], 1).float()


@pytest.mark.parametrize("name", ["ce-dice", "edge-dice", "ce", "focal"])
def test_a_loss_prefers_the_truth_and_is_blind_to_ignored_pixels(name):
    labels = LABELS.clone()
    labels[:, 55:] = IGNORE
    wrong = sure_of(LABELS.roll(3, 2)).requires_grad_()
    loss = segmentation_loss(name, wrong, labels, IMAGE, 0)
    assert segmentation_loss(name, sure_of(LABELS), labels, IMAGE, 0) < 0.1 * loss
    loss.backward()
    assert not wrong.grad[:, :, 55:].any()


def test_edge_weighting_charges_more_for_a_miss_on_the_outline():
    outline, inside = LABELS.clone(), LABELS.clone()
    outline[:, 20, 15:45], inside[:, 30, 15:45] = 0, 0

    def ratio(name):
        first, second = (segmentation_loss(name, sure_of(miss), LABELS, IMAGE, 0) for miss in (outline, inside))
        return float(first / second)

    assert ratio("ce-dice") == pytest.approx(1, abs=0.02)
    assert ratio("edge-dice") > 2


def test_feedback_costs_only_where_the_prediction_is_softer_than_its_refined_mask():
    def feedback(logits):
        with_it, without = (segmentation_loss("ce", logits, LABELS, IMAGE, weight) for weight in (1, 0))
        return float(with_it - without)

    assert feedback(sure_of(LABELS)) < 1e-6
    assert feedback(sure_of(LABELS, 1.0)) > 1e-3


def test_a_small_false_target_costs_more_a_pixel_than_a_large_one():
    def cost_a_pixel(side):
        claimed = torch.zeros(1, 256, 256, dtype=torch.uint8)
        claimed[:, 100 : 100 + side, 100 : 100 + side] = 1
        return float(_small_target_weights(torch.zeros_like(claimed), claimed > 0)[0, 0, 101, 101])

    assert cost_a_pixel(3) > 4 * cost_a_pixel(40) == 4


def test_a_partial_scene_label_allows_any_of_its_surfaces():
    logits = torch.tensor([0.2, 0.3, 0.5]).log().view(1, 3, 1, 1)
    for label, probability in ((WATER, 0.2), (SKY | LAND, 0.8), (ANY_SURFACE, 1.0)):
        loss = scene_loss(logits, torch.full((1, 8, 8), label, dtype=torch.uint8))
        assert float(torch.exp(-loss)) == pytest.approx(probability)
