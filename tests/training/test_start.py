"""Starting from ImageNet. What needs the published weights skips where they cannot be fetched."""

import pytest
import torch
from torch import nn

from tests.training.toys import TOY_CLASSES
from thermwatch.common.errors import ThermwatchError
from thermwatch.training import start
from thermwatch.training.checkpoint import Header, write_checkpoint
from thermwatch.training.networks import Design
from thermwatch.training.networks.encoders import is_pretrained
from thermwatch.training.optimiser import Optimiser

IMAGE = torch.rand(1, 2, 64, 64, generator=torch.Generator().manual_seed(0)) - 0.5


def from_imagenet(design, seed):
    torch.manual_seed(seed)
    network = design.build().eval()
    try:
        start.set_start(network, design, "imagenet")
    except ThermwatchError as error:
        pytest.skip(str(error))
    return network


@pytest.mark.parametrize("name", ["global-edge", "iernet"])
def test_every_encoder_weight_but_our_own_comes_from_the_published_ones(name):
    first, second = (from_imagenet(Design(network=name, classes=TOY_CLASSES), seed).state_dict() for seed in (0, 1))
    kernels = [key for key in first if first[key].ndim == 4]
    assert [key for key in kernels if torch.equal(first[key], second[key])] == list(filter(is_pretrained, kernels))


@pytest.mark.parametrize("groups", [1, 2])
def test_fitting_under_a_ceiling_keeps_the_unbounded_function(groups):
    norm, conv = nn.BatchNorm2d(2), nn.Conv2d(2, 2, 3, groups=groups)
    norm.bias.data = torch.tensor([20.0, 0.0])
    expected, bounded = conv(norm(IMAGE).relu()), nn.Sequential(norm, nn.ReLU6(), conv)
    assert not torch.allclose(bounded(IMAGE), expected, atol=0.1)
    start._fit_under_ceilings(bounded)
    torch.testing.assert_close(bounded(IMAGE), expected)


def test_the_pretrained_weights_learn_at_their_share_of_the_rate():
    def moves(share):
        torch.manual_seed(0)
        network = Design(classes=TOY_CLASSES).build()
        weights = [network.encoder.stem[1].bias, network.direct[1].bias]
        network(IMAGE[:, :1])[0].square().mean().backward()
        Optimiser(network, share).step(1, 0.01)
        return torch.stack([weight.detach().norm() for weight in weights])

    torch.testing.assert_close(moves(0.1) / moves(1.0), torch.tensor([0.1, 1.0]))


def test_narrowing_keeps_the_channels_that_are_heard():
    wide, narrow = (Design(classes=TOY_CLASSES, compact=compact).build().eval() for compact in (False, True))
    wide.encoder.stages[1][1][0].weight.data[:, ::3] = 0
    wide.encoder.stages[2][0].pw_proj[0].weight.data[:, ::3] = 0
    start._copy_what_fits(dict(wide.state_dict()), narrow)
    torch.testing.assert_close(*(net.encoder.stages[2][0](net.encoder(IMAGE)[1]) for net in (wide, narrow)))


@pytest.mark.parametrize(("scene_map", "compact"), [(False, False), (True, True)])
def test_a_full_form_checkpoint_is_narrowed_only_to_learn_a_scene_map(tmp_path, scene_map, compact):
    old = Design(classes=TOY_CLASSES)
    write_checkpoint(tmp_path / "old.safetensors", Header(design=old), {})
    design = Design(classes=TOY_CLASSES, compact=True, scene_map=scene_map)
    assert start.fitted_to_start(design, str(tmp_path / "old.safetensors")).compact == compact
