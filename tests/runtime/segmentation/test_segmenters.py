"""One contract for every back end."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.support.models import INFO, make_model, saved, speck_finder
from thermwatch.common.errors import InputError, ThermwatchError
from thermwatch.datasets.simulator import simulate_scene
from thermwatch.engines import builder
from thermwatch.engines.cpu import CpuNetwork
from thermwatch.engines.cuda import GpuUnavailableError, find_gpu
from thermwatch.engines.graphs import coarsened
from thermwatch.engines.manifest import Toolchain
from thermwatch.engines.model_info import BUNDLED_MODEL
from thermwatch.runtime import Pipeline, open_source
from thermwatch.runtime.preparation import pad_to_multiple, prepare
from thermwatch.runtime.refinement import refine_scores
from thermwatch.runtime.segmentation import open_segmenter

CLIP = "halmstad-ir/clips/IR_HELICOPTER_033.mp4"


@pytest.fixture(params=["cpu", "stand-in", "integrated stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def backend(request, use_tensorrt, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(builder, "user_cache_path", lambda _: tmp_path_factory.getbasetemp() / "shared engines")
    if "stand-in" in request.param:
        request.getfixturevalue("driver").integrated = "integrated" in request.param
    elif request.param == "real":
        find_gpu() or pytest.skip("no GPU")
        try:
            Toolchain.here()
        except GpuUnavailableError:
            use_tensorrt("10.3.0")  # the driver, the buffers and the kernels are still real
    return "cpu" if request.param == "cpu" else "tensorrt"


@pytest.fixture
def model(tmp_path):
    return saved(speck_finder(), tmp_path / "model.onnx")


def with_corner_targets(height, width):
    image, labels = np.full((height, width), 0.5, np.float32), np.zeros((height, width), np.uint8)
    labels[-4:, -4:], labels[:4, :4] = 1, 2
    image[labels == 1], image[labels == 2] = 1, 0
    return image, labels


@pytest.mark.parametrize(("size_hw", "refine"), [((513, 641), False), ((61, 75), True)])
def test_targets_in_the_corners_map_back_onto_their_own_pixels(backend, model, size_hw, refine):
    image, labels = with_corner_targets(*size_hw)
    with open_segmenter(model, backend, refine=refine) as segmenter:
        result = segmenter.segment(image)
        np.testing.assert_array_equal(segmenter.latest_scores().argmax(0)[: size_hw[0], : size_hw[1]], labels)
    assert (segmenter.backend, segmenter.info.classes) == (backend, INFO.classes)
    np.testing.assert_array_equal(result.mask, labels)
    assert result.confidence[labels > 0].min() > 250
    assert result.stage_ms.keys() == {"network", "refine"}


def test_it_agrees_with_the_cpu_on_ragged_targets(backend, model):
    image = np.random.default_rng(0).normal(0.5, 0.03, (61, 75)).astype(np.float32)
    image[20:45, 10:60] += 0.33
    with open_segmenter(model, backend) as segmenter, open_segmenter(model, "cpu", refine=False) as plain:
        result, unrefined = segmenter.segment(image), plain.segment(image)
    with open_segmenter(model, "cpu") as reference:
        assert (result.mask != reference.segment(image).mask).sum() <= 2 < (result.mask != unrefined.mask).sum()


def test_the_bundled_model_gives_the_cpus_masks_launch_by_launch_and_then_as_a_graph(backend, caplog):
    images = [prepare(simulate_scene(seed, (320, 256)).frame.counts) for seed in (5, 6, 8, 5)]
    with open_segmenter(BUNDLED_MODEL, backend) as segmenter:
        for image in images:
            found = segmenter.segment(image)
            expected = refine_scores(image, segmenter.latest_scores(), logits=True)[0]
            assert expected.any() and (found.mask != expected).sum() <= 2  # the two enlargements round differently
    assert "cannot be replayed" not in caplog.text


@pytest.mark.parametrize("backend", ["integrated stand-in", pytest.param("real", marks=pytest.mark.gpu)], indirect=True)
def test_a_real_clip_raises_the_same_alerts_as_on_the_cpu(backend, real_data, request):
    def alerts(backend):
        with Pipeline(backend=backend, threads=1) as pipeline, open_source(real_data / CLIP) as frames:
            results = list(pipeline.stream(islice(frames, 30)))
        assert pipeline.backend == backend
        return [(one.kind, one.state, one.frame, one.box, one.text) for result in results for one in result.alerts]

    on_gpu = alerts(backend)
    assert on_gpu == alerts("cpu")
    assert any("AIRCRAFT" in text for *_, text in on_gpu)
    if "stand-in" in request.node.name:
        assert request.getfixturevalue("driver").launches.count("settle") == 30


def test_strides_sizes_and_threads_do_not_matter_and_results_are_kept(backend, model):
    (image, labels), (other, other_labels) = with_corner_targets(75, 61), with_corner_targets(64, 96)
    with open_segmenter(model, backend, refine=False) as segmenter, ThreadPoolExecutor() as pool:
        images = (image.T, image.T[::-1], other, other[:, ::-1])
        masks = [pool.submit(segmenter.segment, image).result().mask for image in images]
        with pytest.raises(ValueError, match="float32"):
            segmenter.segment(image.astype(np.uint16))
    for mask, expected in zip(masks, (labels.T, labels.T[::-1], other_labels, other_labels[:, ::-1]), strict=True):
        np.testing.assert_array_equal(mask, expected)


def test_one_nan_is_a_fault_and_the_next_frame_is_fine(backend, tmp_path):
    nodes = [("Div", ["image", "image"], "one"), ("Mul", ["one", "gains"], "scores")]
    model = saved(make_model(nodes, {"gains": np.reshape([0, 1, 0], (1, 3, 1, 1))}), tmp_path / "model.onnx")
    image = np.ones((32, 32), np.float32)
    image[31, 31] = 0
    with open_segmenter(model, backend) as segmenter:
        with pytest.raises(ThermwatchError, match="NaN"):
            segmenter.segment(image)
        assert segmenter.segment(image + 1).mask.all()


def test_a_model_that_breaks_its_promise_is_refused(backend, tmp_path):
    model = saved(make_model([("Relu", ["image"], "scores")], {}), tmp_path / "model.onnx")
    with open_segmenter(model, backend) as segmenter, pytest.raises(InputError, match=r"promises \(1, 3, 32, 32\)"):
        segmenter.segment(np.ones((32, 32), np.float32))


@pytest.mark.parametrize("size_hw", [(64, 96), (61, 75)])
def test_a_final_doubling_is_left_to_refinement_and_a_scene_map_comes_back(backend, tmp_path, size_hw):
    nodes = [
        ("AveragePool", ["image"], "half", {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("Conv", ["half", "gains", "offsets"], "coarse"),
        ("Resize", ["coarse", "", "twice"], "scores", {"mode": "linear"}),
        ("AveragePool", ["coarse"], "scene", {"kernel_shape": [4, 4], "strides": [4, 4]}),
    ]
    weights = {"gains": np.reshape([0, 30, -30], (3, 1, 1, 1)), "offsets": [0, -21, 9], "twice": [1, 1, 2, 2]}
    graph = make_model(nodes, weights)
    graph.graph.output.append(helper.make_tensor_value_info("scene", TensorProto.FLOAT, (1, 3, "down", "across")))
    model = saved(graph, tmp_path / "model.onnx")
    image = with_corner_targets(*size_hw)[0] + np.random.default_rng(0).normal(0, 0.03, size_hw).astype(np.float32)
    image[21:44, 11:60] += 0.3

    whole, scene = CpuNetwork(model.read_bytes(), model).outputs(pad_to_multiple(image, 32))
    expected = refine_scores(image, whole[0, :, : size_hw[0], : size_hw[1]], logits=True)
    assert coarsened(model.read_bytes())[1]
    with open_segmenter(model, backend) as segmenter:
        for _ in range(2):
            found = segmenter.segment(image)
            np.testing.assert_array_equal((found.mask, found.confidence), expected)
            np.testing.assert_allclose(found.scene, scene[0, :, :8, : -(-size_hw[1] // 8)], atol=1e-4)
        np.testing.assert_allclose(segmenter.latest_scores(), whole[0], atol=1e-4)
