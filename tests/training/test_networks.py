"""One contract for every network and size."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from tests.training.toys import TOY_CLASSES, toy
from thermwatch.common.errors import InputError
from thermwatch.engines.model_info import BUNDLED_MODEL
from thermwatch.runtime.preparation import prepare
from thermwatch.tools.cli import main
from thermwatch.training.checkpoint import BUNDLED_WEIGHTS, Header, load_network, write_checkpoint
from thermwatch.training.export import checkpoint_to_onnx, to_onnx
from thermwatch.training.losses import segmentation_loss
from thermwatch.training.networks import Design, GlobalEdge, IerNet
from thermwatch.training.networks.blocks import polarity
from thermwatch.training.networks.encoders import Encoder
from thermwatch.training.networks.iernet import bilateral, pseudo_colour
from thermwatch.training.optimiser import Optimiser

TOYS = [toy(np.random.default_rng(seed)) for seed in range(2)]
IMAGES = torch.from_numpy(np.stack([prepare(counts) for counts, *_ in TOYS]))[:, None]
LABELS = torch.from_numpy(np.stack([labels for _, labels, _ in TOYS]))


def run_onnx(model, image):
    return onnxruntime.InferenceSession(model).run(None, {"image": image.numpy()})[0]


@pytest.mark.parametrize(
    ("network", "size"),
    [
        ("global-edge", "edge"),
        ("iernet", "edge"),
        ("deeplabv3+", "edge"),
        pytest.param("global-edge", "resnet50", marks=pytest.mark.long),
        pytest.param("iernet", "resnet50", marks=pytest.mark.long),
        pytest.param("iernet", "resnet101", marks=pytest.mark.long),
    ],
)
def test_it_learns_exports_and_builds(network, size, toy_folder, tmp_path):
    torch.manual_seed(0)
    design = Design(network=network, size=size, classes=TOY_CLASSES)
    model = design.build()
    optimiser = Optimiser(model)
    for step in range(1, 41):
        (logits,) = model(IMAGES)
        predicted = logits.argmax(1)
        if (predicted & LABELS).sum() / (predicted | LABELS).sum() > 0.8:
            break
        segmentation_loss("ce-dice", logits, LABELS, IMAGES, 0).backward()
        optimiser.step(step, 1e-2)
    else:
        pytest.fail("IoU stayed below 0.8")

    write_checkpoint(tmp_path / "model.safetensors", Header(design=design), model.state_dict())
    exported = checkpoint_to_onnx(tmp_path / "model.safetensors")
    assert [entry.version for entry in onnx.load_from_string(exported).opset_import] == [17]
    other_size = torch.cat([IMAGES[:1], IMAGES[1:, :, :32]], 2)
    expected = model.eval()(other_size)[0].detach().numpy()
    np.testing.assert_allclose(run_onnx(exported, other_size), expected, atol=1e-3 * np.abs(expected).max())

    (tmp_path / "model.onnx").write_bytes(exported)
    for precision, share in (("fp16", 0.99), ("int8", 0.8)):
        options = ["--precision", precision, "--calibration", str(toy_folder), "--frames", "2", "--no-gate"]
        assert main(["build-engine", str(tmp_path / "model.onnx"), *options, "--out", str(tmp_path / "engine")]) == 0
        report = json.loads((tmp_path / "engine.report.json").read_text())
        assert report["shares_by_tensorrt"][precision]["multiply_adds"] > share


@pytest.mark.parametrize(
    ("network", "part"),
    [("global-edge", part) for part in GlobalEdge.PARTS] + [("iernet", part) for part in IerNet.PARTS],
)
def test_each_part_can_be_switched_off_and_leaves_no_idle_weights(network, part):
    torch.manual_seed(0)
    whole = Design(network=network, classes=TOY_CLASSES).build()(IMAGES)[0]
    torch.manual_seed(0)
    model = Design(network=network, without=(part,), classes=TOY_CLASSES).build()
    (logits,) = model(IMAGES)
    assert logits.shape == whole.shape
    assert not torch.equal(logits, whole)
    logits.sum().backward()
    assert all(weight.grad is not None for weight in model.parameters() if weight.requires_grad)


@pytest.mark.parametrize(("size", "weights"), [("resnet50", 23_508_032), ("resnet101", 42_500_160)])
def test_the_resnets_have_their_published_weights_and_strides(size, weights):
    with torch.device("meta"):
        encoder = Encoder(size, 3)
        assert [stage.shape[-1] for stage in encoder(torch.zeros(1, 3, 64, 64))] == [16, 8, 4, 4]
    assert sum(weight.numel() for weight in encoder.parameters()) == weights


def test_an_unknown_part_gets_the_valid_names():
    with pytest.raises(InputError, match="dgap, cfc"):
        Design(without=("aspp",), classes=TOY_CLASSES).build()


def test_the_bilateral_filter_smooths_noise_but_keeps_an_edge_and_hot_areas_turn_red():
    clean = LABELS[:1, None] * 0.7 + 0.2
    noisy = clean + 0.01 * torch.randn(clean.shape, generator=torch.Generator().manual_seed(0))
    assert (bilateral(noisy) - clean).std() < 0.005
    colours = pseudo_colour(clean)[0]
    np.testing.assert_allclose(colours[:, LABELS[0] == 1].mean(1), [1, 0, 0], atol=0.01)
    np.testing.assert_allclose(colours[:, 0, 0], [0.2, 0.2, 0.2], atol=0.01)


def test_the_bundled_files_are_one_model_that_ignores_polarity():
    expected = load_network(BUNDLED_WEIGHTS)[1](IMAGES[:1])[0].detach().numpy()
    for image in (IMAGES[:1], 1 - IMAGES[:1]):
        np.testing.assert_allclose(run_onnx(BUNDLED_MODEL, image), expected, atol=2e-3)
    assert BUNDLED_MODEL.stat().st_size < 5e6


def test_iernet_ignores_polarity_too():
    model = Design(network="iernet", classes=TOY_CLASSES).build().eval()
    torch.testing.assert_close(model(IMAGES), model(1 - IMAGES), atol=1e-4, rtol=0)


def test_training_turns_a_doubtful_polarity_both_ways_but_keeps_a_clear_one():
    torch.manual_seed(0)
    faint = torch.tensor([1.0, -0.98]).expand(200, 1, 1, 2)
    assert polarity(faint, training=False).mean() == 1
    assert abs(polarity(faint, training=True).mean()) < 0.3
    assert polarity(faint.abs(), training=True).mean() > 0.95


def test_the_compact_form_ignores_polarity_and_exports_its_scene_map():
    torch.manual_seed(0)
    design = Design(classes=TOY_CLASSES, compact=True, scene_map=True)
    network = design.build().eval()
    session = onnxruntime.InferenceSession(to_onnx(design, network))
    logits, scene = (output.detach() for output in network(IMAGES[:1]))
    assert scene.shape == (1, 3, 8, 8)
    for image in (IMAGES[:1], 1 - IMAGES[:1]):
        for given, expected in zip(
            session.run(None, {"image": image.numpy()}), (logits, scene.softmax(1)), strict=True
        ):
            np.testing.assert_allclose(given, expected, atol=1e-4)
