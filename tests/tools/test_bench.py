import re
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.support.machines import driver, use_tensorrt  # noqa: F401
from tests.support.models import saved, speck_finder
from thermwatch.runtime import Pipeline
from thermwatch.tools.bench import engine, refinement, scaling, superpixels, superpixels_gpu
from thermwatch.tools.bench._scenes import Case
from thermwatch.tools.cli import main


def test_each_benchmark_gets_only_the_options_that_it_takes(monkeypatch, tmp_path):
    given = []
    monkeypatch.setattr(refinement, "run", lambda model: given.append(model))
    monkeypatch.setattr(superpixels, "run", lambda data: given.append(data))
    assert main(["bench", "refinement", "superpixels", "--data", str(tmp_path)]) == 0
    assert given == [None, tmp_path]


@pytest.mark.parametrize(
    ("arguments", "named"), [(["nothing"], "superpixels-gpu"), (["--model", "no.onnx"], "no.onnx")]
)
def test_a_mistake_is_named(arguments, named, capsys):
    assert main(["bench", *arguments]) == 2
    assert named in capsys.readouterr().err


@pytest.mark.parametrize(("cut", "expected"), [(10, [2, 1, 1, 1]), (12, [2, 1, 0, 0.9]), (13, [2, 0, 0, 0.85])])
def test_recall_and_achievable_accuracy_of_a_cut_beside_the_true_edge(cut, expected):
    columns = np.tile(np.arange(20), (8, 1))
    case = Case(None, None, (columns >= 10).astype(np.uint8))
    np.testing.assert_allclose(superpixels._measure(lambda _: (columns >= cut).astype(int), [case]), expected)


def test_superpixels_are_measured_without_peers_and_their_absence_is_told(monkeypatch, capsys):
    monkeypatch.setattr(superpixels, "_SCENES", 1)
    for peer in ("fast_slic.avx2", "cv2.ximgproc", "skimage.segmentation"):
        monkeypatch.setitem(sys.modules, peer, None)
    superpixels.run()
    printed = capsys.readouterr().out
    assert printed.count("Not installed") == 3
    assert re.search(r"ESSG +1\d\d\d +\d+\.\d+%", printed)


def test_the_gain_is_measured_and_no_piece_is_erased(capsys):
    refinement.run(scenes=4)
    printed = capsys.readouterr().out
    before, after, gain = map(float, re.search(r"mIoU(.*)", printed)[1].split())
    assert gain != 0 and gain == pytest.approx(after - before, abs=0.011)
    assert "0 erased, 0 invented" in printed


def test_the_gpu_benchmark_launches_both_sequences_and_frees_its_memory(driver, monkeypatch, capsys):  # noqa: F811
    driver.integrated = True
    monkeypatch.setattr(superpixels_gpu, "_wall_ms", lambda work, _: work() or 1.0)
    superpixels_gpu.run(scenes=1, frames=1)
    assert {"renumber", "settle"} <= set(driver.launches) and not driver.allocations
    assert str(5 * 512 * 640 * 4) in set(driver.details("cuMemAlloc")) - set(driver.details("cuMemHostAlloc"))  # scores
    assert re.search(r"Stand-in GPU(?s:.*) at 30 frames a second", capsys.readouterr().out)


def test_the_engine_benchmark_times_the_chain_and_the_bare_engine(driver, tmp_path, capsys):  # noqa: F811
    engine.run(saved(speck_finder(), tmp_path / "model.onnx"), frames=1)
    assert "classify" in driver.launches and not driver.allocations
    assert float(re.search(r"([\d.]+) x the bare engine\nAt 30 frames a second", capsys.readouterr().out)[1]) > 0


@pytest.mark.parametrize("size_wh", [(160, 120), (320, 256), (640, 512), (1280, 1024)])
def test_small_boats_are_reported_whatever_the_size_of_the_frame(size_wh):
    scene = scaling.fleet(size_wh, 4, 12)
    with Pipeline() as pipeline:
        targets = pipeline.process(replace(scene.frame, still=True)).targets
    assert len(scene.objects) == len(targets) == 4
    assert all(
        thing.box.w <= 13 + (size_wh[0] < 320) and any(thing.box.overlap(t.box) for t in targets)
        for thing in scene.objects
    )


SWIMMERS = pytest.mark.xfail(reason="in a small frame of calm water, the model takes them for swimmers", strict=True)


@pytest.mark.parametrize("size_wh", [pytest.param((160, 120), marks=SWIMMERS), (320, 256), (640, 512)])
def test_small_boats_are_not_taken_for_anything_else(size_wh):
    with Pipeline(threads=1) as pipeline:
        targets = pipeline.process(replace(scaling.fleet(size_wh, 4, 12).frame, still=True)).targets
    assert {target.class_name for target in targets} in ({"ship"}, {"object"}, {"ship", "object"})
