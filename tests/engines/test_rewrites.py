"""The form in which the CPU runs a model gives the model's own scores."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from thermwatch.engines.cpu import CpuNetwork
from thermwatch.engines.model_info import BUNDLED_MODEL
from thermwatch.engines.rewrites import rewritten_for_cpu

GRAPH = BUNDLED_MODEL.read_bytes()


def assert_equal_to_the_model(network, graph=GRAPH, size_hw=(64, 96)):
    image = np.random.default_rng(0).random(size_hw, np.float32)
    scores, scene = CpuNetwork(graph, BUNDLED_MODEL).outputs(image)
    np.testing.assert_allclose(network(image), scores[0], atol=1e-4)
    np.testing.assert_allclose(network.outputs(image)[1], scene, atol=1e-5)


@pytest.fixture
def kept(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "thermwatch" / "cpu-graph"


@pytest.mark.parametrize("size_hw", [(32, 32), (96, 160), (224, 64)])
def test_the_slow_layers_are_gone_and_the_scores_are_the_same(size_hw):
    graph = rewritten_for_cpu(GRAPH)
    model = onnx.load_model_from_string(graph)
    onnx.checker.check_model(model, full_check=True)
    assert not [node for node in model.graph.node if node.op_type == "DepthToSpace"]
    assert [node.op_type for node in model.graph.node if "scene" in node.output] == ["Div"]
    assert_equal_to_the_model(CpuNetwork(graph, BUNDLED_MODEL), size_hw=size_hw)


def test_a_second_start_does_not_import_onnx(kept):
    start = "import sys, thermwatch.runtime as r; r.Pipeline(backend='cpu'); print('onnx' in sys.modules)"
    printed = [subprocess.check_output([sys.executable, "-c", start], text=True).strip() for _ in range(2)]
    assert printed == ["True", "False"]
    assert_equal_to_the_model(CpuNetwork(GRAPH, BUNDLED_MODEL, coarse=True))


@pytest.mark.parametrize("length", [0, 32, 5000])
def test_a_damaged_copy_is_made_again(kept, length):
    CpuNetwork(GRAPH, BUNDLED_MODEL, coarse=True)
    whole = kept.read_bytes()
    kept.write_bytes(whole[:length])
    assert_equal_to_the_model(CpuNetwork(GRAPH, BUNDLED_MODEL, coarse=True))
    assert kept.read_bytes() == whole


def test_new_weights_replace_the_kept_ones(kept):
    CpuNetwork(GRAPH, BUNDLED_MODEL, coarse=True)
    model = onnx.load_model_from_string(GRAPH)
    weights = next(one for one in model.graph.initializer if len(one.dims) == 4)
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights) / 2, weights.name))
    graph = model.SerializeToString()
    assert_equal_to_the_model(CpuNetwork(graph, BUNDLED_MODEL, coarse=True), graph)


def test_a_cache_that_cannot_be_written_is_done_without(kept):
    kept.parent.write_text("not a folder")
    assert_equal_to_the_model(CpuNetwork(GRAPH, BUNDLED_MODEL, coarse=True))
