"""What the GPU back end asks of the driver, and when it is chosen."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.models import INFO, saved, speck_finder, speck_folder
from thermwatch.engines import builder
from thermwatch.engines.errors import InputError, ThermwatchError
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
    driver, engine, monkeypatch, integrated, uploads, downloads
):
    driver.integrated, fetched, fetch = integrated, [], driver.memcpy_dtoh_async
    monkeypatch.setattr(
        driver, "memcpy_dtoh_async", lambda host, *rest: fetched.append(host.nbytes) or fetch(host, *rest)
    )
    with open_segmenter(engine) as segmenter:
        segmenter.segment(IMAGE)
        del driver.calls[:], fetched[:]
        segmenter.segment(IMAGE)
        calls = [call for call, _ in driver.calls if call not in ("record", "prepared_async_call")]
    assert calls == ["memcpy_htod_async"] * uploads + ["memcpy_dtoh_async"] * downloads + ["synchronize"]
    assert fetched == [IMAGE.size, IMAGE.size, 4][:downloads]
    assert len(driver.streams) == 1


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
    assert {thread for _, thread in driver.calls} == {worker.ident}
    assert not worker.is_alive()
    assert not driver.allocations
    assert driver.calls[-1][0] == "pop"


def test_running_out_of_gpu_memory_is_one_message_leaks_nothing_and_can_pass(driver, engine, monkeypatch):
    allocate = driver.mem_alloc

    def scarce(size):
        if len(driver.allocations) > 12:
            raise driver.MemoryError("cuMemAlloc failed: out of memory")
        return allocate(size)

    with open_segmenter(engine) as segmenter:
        with monkeypatch.context() as patch, pytest.raises(ThermwatchError, match="out of memory"):
            patch.setattr(driver, "mem_alloc", scarce)
            segmenter.segment(IMAGE)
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
