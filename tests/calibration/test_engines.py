"""build-engine all the way to an engine: with the real TensorRT for RTX, and with stand-ins for a GPU."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

from tests.support.models import speck_finder, speck_frame
from thermwatch.engines.builder import build_engine
from thermwatch.engines.gpu import GpuNetwork
from thermwatch.engines.manifest import Engine, beside
from thermwatch.engines.model_info import BUNDLED_MODEL
from thermwatch.engines.tensorrt_api import logged_precisions
from thermwatch.tools.cli import main


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_rtx_builds_the_bundled_model_in_the_precision_asked_for(use_tensorrt, tmp_path, precision):
    use_tensorrt("rtx")
    out, script = tmp_path / "default.engine", Path(__file__).parents[2] / "tools/build_engine.py"
    options = ["--precision", precision, "--calibration", "demo", "--frames", "2", "--size", "320x256", "--no-gate"]
    subprocess.run([sys.executable, script, "default", *options, "--out", out], check=True)

    assert Engine.load(out).manifest.info.size_wh == (320, 256)
    report = json.loads(beside(out, "report.json").read_text())
    assert report["shares_by_tensorrt"] == report["shares"]
    assert report["shares_by_tensorrt"][precision]["multiply_adds"] >= 0.9


def test_rtx_builds_a_repaired_graph_made_elsewhere_unchanged(build, use_tensorrt, no_gpu):
    use_tensorrt(None)
    graph = onnx.load(build(speck_finder(outlier=3000), "--precision", "int8").out)
    assert "not installed" in build(graph, out="ship.engine").error

    use_tensorrt("rtx")
    result = build(graph, "--size", "96x64", out="ship.engine", calibration=None)
    built_as = logged_precisions(beside(result.out, "log").read_text())
    assert [built_as[layer] for layer in "abc"] == ["int8", "fp16", "int8"]
    assert (result.report["precision"], result.report["gate"]) == ("int8", None)
    assert "passed when the graph was made" in result.text
    assert "already INT8" in build(graph, "--precision", "fp16").error


def test_a_checkpoint_converts(tmp_path):
    pytest.importorskip("torch")
    checkpoint, out = BUNDLED_MODEL.with_suffix(".safetensors"), tmp_path / "out.onnx"
    assert main(["build-engine", str(checkpoint), "--size", "64x64", "--out", str(out)]) == 0
    assert onnx.load(out).metadata_props == onnx.load(BUNDLED_MODEL).metadata_props


def test_a_changed_weight_or_frame_rebuilds_and_nothing_else_does(build, frames, driver):
    def reused(model):
        return build(model, "--precision", "int8", "--no-gate", out="ship.engine").report["engine_reused"]

    assert [reused(speck_finder()), reused(speck_finder()), reused(speck_finder(threshold=0.31))] == [
        False,
        True,
        False,
    ]
    cv2.imwrite(str(frames / "3.png"), speck_frame(33)[0])
    assert not reused(speck_finder())


@pytest.mark.parametrize(("int8_ms", "recommended"), [(9.0, "fp16"), (6.9, "fp16"), (5.0, "int8")])
def test_on_a_gpu_the_engine_is_judged_and_timed_beside_fp16(build, driver, monkeypatch, int8_ms, recommended):
    monkeypatch.setattr(GpuNetwork, "latency_ms", lambda _, times=[7.0, int8_ms]: times.pop())
    result = build(speck_finder(), "--precision", "int8", out="ship.engine")
    assert (result.code, result.report["judged"], result.report["size_wh"]) == (0, "engine", [96, 64])
    assert (result.report["latency_ms"], result.report["recommended"]) == ({"int8": int8_ms, "fp16": 7}, recommended)
    assert ("FP16 is as fast" in result.text) == (recommended == "fp16")


def without_ships(scores):
    scores[:, 1] = -10
    return scores


@pytest.mark.parametrize(("fault", "said"), [(without_ships, "4 of 4 small"), (lambda scores: scores * np.nan, "NaN")])
def test_a_broken_engine_from_a_sound_graph_is_refused(build, driver, monkeypatch, fault, said):
    monkeypatch.setattr("tensorrt.alter", fault)
    result = build(speck_finder(), "--precision", "fp16", out="ship.engine")
    assert (result.code, result.report["judged"], result.out.exists()) == (3, "engine", False)
    assert said in result.error


def test_a_killed_build_is_explained_and_the_old_engine_stays(build, driver, use_tensorrt, monkeypatch):
    out = build(speck_finder(), out="ship.engine").out
    use_tensorrt("10.3.0", apart=True)
    before = {path: path.read_bytes() for path in out.parent.glob("*ship.engine*")}
    monkeypatch.setenv("STANDIN_BUILD", "kill")

    result = build(speck_finder(threshold=0.31), out="ship.engine")

    assert result.code == 1
    assert all(word in result.error for word in ("memory", "swap", "--workspace"))
    assert {path: path.read_bytes() for path in out.parent.glob("*ship.engine*")} == before


def test_int8_that_fails_with_fp16_scales_is_built_with_fp32_ones_and_else_fp16_is_advised(
    build, driver, use_tensorrt, monkeypatch, caplog
):
    monkeypatch.setattr(GpuNetwork, "latency_ms", lambda _: 1.0)
    monkeypatch.setenv("STANDIN_BUILD", "half scales")
    result = build(speck_finder(), "--precision", "int8", out="ship.engine")
    assert (result.code, result.report["judged"], result.report["precision"]) == (0, "engine", "int8")
    assert "Trying again with FP32" in caplog.text
    widened = Engine.load(result.out)

    monkeypatch.setenv("STANDIN_BUILD", "fail")
    result = build(speck_finder(threshold=0.31), "--precision", "int8", out="ship.engine")
    assert (result.code, "--precision fp16" in result.error) == (1, True)

    use_tensorrt("rtx")
    driver.present = False
    built_as = logged_precisions(build_engine(widened.plan, widened.manifest.info, (96, 64)).log)
    assert [built_as[layer] for layer in "abc"] == ["int8"] * 3


def test_an_overflow_that_our_own_emulation_misses_is_caught_on_the_engine(build, driver, monkeypatch):
    monkeypatch.setattr("thermwatch.calibration.calibrator.beyond_half", lambda *_: set())
    monkeypatch.setattr("thermwatch.calibration.calibrator.emulation", lambda model: model)
    result = build(speck_finder(gain=6e4, offset=6e4), "--precision", "fp16", out="ship.engine")
    assert (result.code, result.report["judged"]) == (3, "engine")
