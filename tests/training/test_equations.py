"""Each part of both papers against its equation, written out here the slow way."""

import cv2
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate, layer_norm, max_pool2d, one_hot
from torch.testing import assert_close

from tests.training.toys import TOY_CLASSES
from thermwatch.runtime.refinement import refine
from thermwatch.training.learner import Learner
from thermwatch.training.losses import segmentation_loss
from thermwatch.training.networks import Design
from thermwatch.training.networks.blocks import Aspp, local_contrast, separable
from thermwatch.training.networks.global_edge import Cfc, Dgap
from thermwatch.training.networks.iernet import Cbam, FusionUnit, bilateral, pseudo_colour, sobel
from thermwatch.training.settings import TrainingSettings


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def gap(features):
    return features.mean((2, 3), keepdim=True)


def up(features, factor=2):
    return interpolate(features, scale_factor=factor, mode="bilinear")


def mlp(layers, summary):
    return layers[2](layers[0](summary).relu())


def features(channels, side=40):
    """Each channel has a mean of its own, or pooling would give nearly 0."""
    return torch.randn(2, channels, side, side) + 2 * torch.randn(2, channels, 1, 1)


def gradient(plane):
    return sum(np.abs(cv2.Sobel(plane, -1, *way, borderType=cv2.BORDER_REPLICATE)) for way in ((1, 0), (0, 1)))


def test_local_statistical_mapping():
    def patch_mean(values):
        cells = cv2.blur(avg_pool2d(values, 8)[0, 0].numpy(), (5, 5), borderType=cv2.BORDER_REPLICATE)
        return torch.from_numpy(cells)[None, None]

    def spread(cells):
        return up(cells, 4).repeat_interleave(2, 2).repeat_interleave(2, 3)

    image = torch.rand(1, 1, 64, 64) * torch.linspace(0, 1, 64)
    detail = image - spread(patch_mean(image))
    assert_close(local_contrast(image), detail * spread(0.15 / (patch_mean(detail.abs()) + 0.02)))


def test_dgap_follows_equations_1_to_3():
    dgap, x = Dgap(6, 5), features(6)
    dgap.norm.eps = 1.0  # or normalising would cancel the weights of equation 1
    a = mlp(dgap.weigh, gap(x)).softmax(1)
    branches = []
    for k, d in enumerate((2, 4, 8, 16)):
        gate = dgap.gates[k][1](conv2d(x, dgap.gates[k][0].weight, padding=1, groups=6)).sigmoid()
        branches.append(a[:, [k]] * conv2d(x, dgap.atrous[k].weight, dgap.atrous[k].bias, 1, d, d) * gate)
    shares = torch.cat([mlp(vote, gap(y)) for vote, y in zip(dgap.votes, branches, strict=True)], 1).softmax(1)
    normalised = [layer_norm(y.movedim(1, 3), (5,), eps=1.0).movedim(3, 1) for y in branches]
    assert_close(dgap(x), sum(shares[:, [k]] * y for k, y in enumerate(normalised)))


def test_cfc_follows_equations_4_to_6():
    cfc, shallow, deep = Cfc(6, 4, calibrated=True), features(6, 8), features(4, 4)
    channel_attention = mlp(cfc.channel_attention, gap(torch.cat([shallow, up(deep)], 1))).sigmoid()
    calibrated = shallow * channel_attention * cfc.spatial_attention(shallow).sigmoid()
    gamma = cfc.balance(torch.cat([gap(deep), gap(calibrated)], 1)).sigmoid()
    detail = 8 * gamma * conv2d(calibrated, cfc.project.weight) + cfc.project.bias[:, None, None]
    assert_close(cfc(shallow, deep), up(deep) + detail)


def test_the_global_edge_network_joins_its_parts_as_in_figure_2():
    network, image = Design(classes=TOY_CLASSES).build(), torch.rand(2, 1, 64, 64) ** 4
    contrast = local_contrast(2 * image - 1)
    fine, middle, _, deep = network.encoder(torch.cat([2 * image - 1, contrast], 1))
    decoded = network.direct(deep) + network.context(deep)
    for cfc, blend, shallow in zip(network.calibrations, network.blends, (middle, fine), strict=True):
        assert cfc.calibrated
        decoded = blend(cfc(shallow, decoded))
    assert_close(network(image)[0], network.classifier(decoded))


def test_the_bilateral_filter_weighs_by_distance_and_by_difference():
    image = 0.2 * torch.rand(1, 1, 3, 3)
    weights = torch.tensor([1.0, 2, 1]).outer(torch.tensor([1.0, 2, 1]))
    weights = weights * torch.exp(-((image - image[..., 1, 1]) ** 2) / (2 * 0.05**2))
    assert_close(bilateral(image)[0, 0, 1, 1], (weights * image).sum() / weights.sum())


def test_sobel_follows_equations_3_and_4():
    image = 0.1 * torch.rand(1, 1, 9, 9)
    size = gradient(image[0, 0].numpy()) / 4
    np.testing.assert_allclose(sobel(image)[0, 0], 4 * size / (size + 0.05) - 2, atol=1e-5)


def test_cbam_follows_equations_1_and_2():
    cbam, f = Cbam(6), features(6, 9)
    first = f * (mlp(cbam.channel, gap(f)) + mlp(cbam.channel, max_pool2d(f, 9))).sigmoid()
    summary = torch.stack([first.mean(1), first.max(1).values], 1)
    assert cbam.spatial.kernel_size == (7, 7)
    assert_close(cbam(f), first * cbam.spatial(summary).sigmoid())


def test_the_fusion_unit_follows_figure_5():
    unit, main, edges = FusionUnit(6), features(6, 8), features(6, 8)
    gate = unit.gate(torch.cat([max_pool2d(edges, 2), avg_pool2d(main, 2)], 1)).sigmoid()
    assert_close(unit(main, edges), 2 * main * up(gate))


def test_aspp_has_dilations_6_12_and_18_and_sees_the_whole_image():
    aspp, x = Aspp(3, 4), features(3)
    branches = [
        norm(conv2d(x, conv.weight, padding=rate, dilation=max(rate, 1))).relu()
        for (conv, norm, _), rate in zip(aspp.branches, (0, 6, 12, 18), strict=True)
    ]
    assert_close(aspp(x), (aspp.merge(torch.cat(branches, 1)) + mlp(aspp.whole_image, gap(x))).relu())


def test_a_separable_convolution_filters_each_channel_alone_and_then_mixes_them():
    convolutions = [layer for layer in separable(6, 4).modules() if isinstance(layer, nn.Conv2d)]
    assert [tuple(layer.weight.shape) for layer in convolutions] == [(6, 1, 3, 3), (4, 6, 1, 1)]


def test_iernet_joins_its_parts_as_in_figure_3():
    network, image = Design(network="iernet", classes=TOY_CLASSES).build(), torch.rand(2, 1, 64, 64) ** 4
    smooth = bilateral(image)
    main = network.encoder.stem(2 * smooth - 1)
    edge = network.edge_encoder.stem(torch.cat([2 * pseudo_colour(smooth) - 1, sobel(smooth)], 1))
    stages = []
    for k in range(3):
        assert (type(network.attention[k]), type(network.fusions[k])) == (Cbam, FusionUnit)
        edge = network.attention[k](network.edge_encoder.stages[k](edge))
        main = network.fusions[k](network.encoder.stages[k](main), edge)
        stages.append((main, edge))
    assert isinstance(network.context, Aspp)
    assert all(blend[0].groups > 1 for blend in network.decoder)
    details = [skip(fine) for skip, fine in zip(network.skips, stages[0], strict=True)]
    decoded = network.decoder(torch.cat([up(network.context(network.encoder.stages[3](main)), 4), *details], 1))
    assert_close(network(image)[0], network.classifier(decoded), atol=1e-3, rtol=0)


class TestLosses:
    """The target is large and nothing else is claimed, so the weights for small targets are all 1."""

    labels = torch.zeros(1, 64, 64, dtype=torch.uint8)
    labels[:, 10:50, 8:56] = 1
    image = 0.3 + 0.4 * labels[:, None]

    @pytest.fixture
    def logits(self):
        return (2 * one_hot(self.labels.long()).movedim(3, 1) + torch.rand(1, 2, 64, 64)).requires_grad_()

    def loss(self, name, logits, feedback=0):
        return segmentation_loss(name, logits, self.labels, self.image, feedback)

    def right(self, logits):
        return logits.softmax(1).gather(1, self.labels[:, None].long())[0, 0]

    def test_cross_entropy_and_focal(self, logits):
        p = self.right(logits)
        assert_close(self.loss("ce", logits), -p.log().mean())
        assert_close(self.loss("focal", logits), -4 * ((1 - p) ** 2 * p.log()).mean())

    @pytest.mark.parametrize(("name", "edge_weight"), [("ce-dice", 0), ("edge-dice", 4)])
    def test_equation_22_and_the_edge_weighted_dice_of_equation_8(self, logits, name, edge_weight):
        x, y = logits.softmax(1)[0, 1], self.labels[0].float()
        e = 1 + edge_weight * torch.from_numpy(gradient(y.numpy())) / 6
        dice = (2 * (e * x * y).sum() + 50) / ((e * x).sum() + (e * y).sum() + 50)
        cross_entropy = -e * self.right(logits).log()
        worst = cross_entropy >= cross_entropy.flatten()[::37].sort().values[-3]  # 2 % of 111 samples
        assert_close(self.loss(name, logits), (cross_entropy * (1 + 12.5 * worst)).mean() + 1 - dice)

    def test_the_feedback_of_equations_21_24_and_25(self, logits):
        logits = logits.detach().roll(1, 3).requires_grad_()  # so that refinement has an outline to move
        probabilities = logits.softmax(1)[0].detach().numpy()
        refined = refine(self.image[0, 0].numpy(), probabilities)
        assert (refined != probabilities.argmax(0)).any()
        expected = ((gradient(probabilities[1]) / 6 - gradient(refined.astype(np.float32)) / 6) ** 2).mean()
        feedback = self.loss("ce", logits, 3) - self.loss("ce", logits)
        assert feedback.item() == pytest.approx(3 * expected, rel=1e-3)
        assert torch.autograd.grad(feedback, logits)[0].abs().max() > 1e-5


@pytest.mark.parametrize(("network", "loss", "feedback"), [("global-edge", "ce-dice", 1), ("iernet", "edge-dice", 0)])
def test_each_network_is_trained_with_the_loss_of_its_paper(network, loss, feedback):
    settings = TrainingSettings(network=network)
    learner = Learner(Design.of(settings, TOY_CLASSES), settings, torch.device("cpu"))
    assert (learner.loss, learner.feedback) == (loss, feedback)
