"""What the GPU back end asks of the driver, and when it is chosen."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from tests.support.models import INFO, saved, speck_finder, speck_folder
from thermwatch.common.errors import InputError, ThermwatchError
from thermwatch.engines import builder
from thermwatch.engines.cuda import driver as pycuda
from thermwatch.engines.cuda import primary_context, resident
from thermwatch.runtime.segmentation import open_segmenter
from thermwatch.tools.cli import main

IMAGE = np.full((64, 96), 0.5, np.float32)


@pytest.fixture
def model(tmp_path):
    return saved(speck_finder(), tmp_path / "model.onnx")


@pytest.fixture
def engine(driver, model):
    path = model.with_name("ship.engine")
    builder.build_engine(model.read_bytes(), INFO, (96, 64)).engine.save(path)
    return path


@pytest.fixture
def jetson(monkeypatch):
    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")


@pytest.mark.parametrize(("integrated", "uploads", "downloads"), [(False, 2, 3), (True, 0, 0)])
def test_a_frame_allocates_nothing_waits_once_and_leaves_the_scores_on_the_gpu(
    driver, engine, integrated, uploads, downloads
):
    driver.integrated = integrated
    with open_segmenter(engine) as segmenter:
        segmenter.segment(IMAGE)
        first = [call.name for call in driver.calls]
        first = first[first.index("cuEventRecordWithFlags") : first.index("cuStreamBeginCapture")]
        fetched = [int(size) for size in driver.details("cuMemcpyDtoHAsync")]
        assert len(driver.details("cuStreamCreate")) == 1
        driver.forget_calls()
        segmenter.segment(IMAGE)
        steady = [call.name for call in driver.calls if call.name not in ("kernel", "cuEventElapsedTime")]

    copies = [name for name in first if not name.startswith(("cuEvent", "cuLaunch", "kernel"))]
    assert copies == ["cuMemcpyHtoDAsync"] * uploads + ["cuMemcpyDtoHAsync"] * downloads + ["cuStreamSynchronize"]
    assert fetched == [IMAGE.size, IMAGE.size, 4][:downloads] * 2  # launched, and then captured
    assert steady == ["cuGraphLaunch", "cuStreamSynchronize"]
    assert len(driver.launches) == 7


def test_an_engine_that_cannot_be_captured_runs_launch_by_launch_and_says_so(driver, engine, monkeypatch, caplog):
    monkeypatch.setenv("STANDIN_WAITS", "1")
    image = IMAGE.copy()
    image[10:20, 10:20] = 1
    with open_segmenter(engine) as segmenter:
        masks = [segmenter.segment(one).mask for one in (IMAGE, image, IMAGE)]
    assert [mask.sum() for mask in masks] == [0, 100, 0]
    assert caplog.text.count("cannot be replayed as a CUDA graph") == 1


def test_cameras_with_one_model_share_its_engine_until_the_last_closes(driver, engine):
    with open_segmenter(engine) as bow:
        with open_segmenter(engine) as stern:
            bow.segment(IMAGE)
            allocations = driver.allocations
            stern.segment(IMAGE)
            assert driver.allocations == allocations
        assert not bow.segment(IMAGE).mask.any()
    assert (len(driver.details("cuStreamCreate")), driver.allocations) == (1, 0)


def test_the_context_is_retained_once_and_never_left_current(driver):
    for _ in range(3):
        with primary_context():
            assert driver.library.standin_pushed()
        assert not driver.library.standin_pushed()
    assert len(driver.details("cuDevicePrimaryCtxRetain")) <= 1
    assert not driver.details("cuDevicePrimaryCtxRelease")


def test_the_stand_in_driver_refuses_freed_memory(driver):
    with primary_context(), ExitStack() as owner:
        pointer = resident(IMAGE, owner)
        owner.close()
        with pytest.raises(pycuda().LogicError):
            pycuda().memcpy_htod(pointer, IMAGE)
    with pytest.raises(AssertionError):
        driver.forget_calls()


def test_running_an_engine_does_not_import_onnx_runtime(driver, model, tmp_path):
    frames, engine = speck_folder(tmp_path / "frames"), tmp_path / "ship.engine"
    half = ["--precision", "fp16", "--calibration", str(frames)]
    assert main(["build-engine", str(model), *half, "--out", str(tmp_path / "half.onnx")]) == 0
    assert main(["build-engine", str(model), *half, "--out", str(engine)]) == 0
    script = f"""
import sys, pytest
from tests.support import cuda_driver
from thermwatch.tools.cli import main
sys.modules["onnxruntime"] = None
driver = cuda_driver.install(pytest.MonkeyPatch())
for model in "{engine}", "{tmp_path / "half.onnx"}":
    assert main(["run", "{frames}", "--model", model]) == 0
assert driver.launches.count("settle") == 16
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3], check=True)


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "forgotten"])
def test_one_thread_makes_uses_and_frees_everything(driver, engine, closed):
    segmenter = open_segmenter(engine)
    with ThreadPoolExecutor() as pool:
        pool.submit(segmenter.segment, IMAGE).result()
    segmenter.segment(IMAGE[:60])
    assert driver.allocations
    (worker,) = [thread for thread in threading.enumerate() if thread.name == "gpu"]
    if closed:
        segmenter.close()
        with pytest.raises(ValueError, match="closed"):
            segmenter.segment(IMAGE)
    else:
        del segmenter
        worker.join(30)
    assert {call.thread for call in driver.calls} == {worker.ident}
    assert not worker.is_alive()
    assert not driver.allocations
    assert driver.calls[-1].name == "cuCtxPopCurrent"


def test_running_out_of_gpu_memory_is_one_message_leaks_nothing_and_can_pass(driver, engine):
    with open_segmenter(engine) as segmenter:
        driver.most_allocations = 13
        with pytest.raises(ThermwatchError, match="out of memory"):
            segmenter.segment(IMAGE)
        driver.most_allocations = 1000
        assert not segmenter.segment(IMAGE).mask.any()
    assert not driver.allocations


def test_run_builds_an_onnx_file_once_and_reports_its_back_end(driver, model, tmp_path, caplog):
    frames = speck_folder(tmp_path / "frames", range(2))
    for builds in (1, 0):
        caplog.clear()
        assert main(["run", str(frames), "--model", str(model), "--out", str(tmp_path / "out")]) == 0
        assert caplog.text.count("Building a") == builds
    assert json.loads((tmp_path / "out/summary.json").read_text())["backend"] == "tensorrt"
    for line in (tmp_path / "out/frames.jsonl").read_text().splitlines():
        assert sorted(target["class"] for target in json.loads(line)["targets"]) == ["aircraft", "ship"]


def test_an_engine_takes_only_its_own_size_and_only_a_gpu(engine):
    with open_segmenter(engine) as segmenter, pytest.raises(InputError, match="--size 64x96"):
        segmenter.segment(IMAGE.T)
    with pytest.raises(InputError, match="needs a GPU"):
        open_segmenter(engine, "cpu")


def test_a_foreign_engine_gets_rebuild_advice_even_with_no_gpu(tmp_path, no_gpu):
    (tmp_path / "theirs.trt").write_bytes(b"ftrt")
    with pytest.raises(InputError, match="Rebuild it here from its ONNX file"):
        open_segmenter(tmp_path / "theirs.trt")


def test_asking_for_the_gpu_never_gives_the_cpu(model, no_gpu):
    with pytest.raises(InputError, match="PyCUDA does not load"):
        open_segmenter(model, "tensorrt")
    assert open_segmenter(model).backend == "cpu"


def test_a_jetson_with_a_broken_gpu_path_stops_unless_told_to_use_the_cpu(model, driver, use_tensorrt, jetson):
    use_tensorrt(None)
    with pytest.raises(ThermwatchError, match=r"Jetson's GPU cannot be used: TensorRT is not.*\n.*--backend cpu"):
        open_segmenter(model)
    assert open_segmenter(model, "cpu").backend == "cpu"


def test_a_workstation_says_why_its_gpu_is_idle(model, driver, use_tensorrt, caplog):
    use_tensorrt(None)
    assert open_segmenter(model).backend == "cpu"
    assert "although there is a GPU" in caplog.text
