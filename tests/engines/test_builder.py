"""Building, caching and refusing engines."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.models import INFO, make_model, speck_finder
from thermwatch.common.errors import InputError, ThermwatchError
from thermwatch.engines import builder
from thermwatch.engines.builder import build_engine
from thermwatch.engines.builds import is_building
from thermwatch.engines.cuda import GpuUnavailableError
from thermwatch.engines.manifest import Engine, beside
from thermwatch.engines.tensorrt_api import library

GRAPH = speck_finder().SerializeToString()


@pytest.fixture
def engine_file(driver, tmp_path):
    build_engine(GRAPH, INFO, (90, 60)).engine.save(tmp_path / "ship.engine")
    return tmp_path / "ship.engine"


@pytest.mark.parametrize("version", ["10.3.0", "11.4.0.106"])
def test_each_supported_version_builds_and_records_itself(driver, use_tensorrt, version):
    use_tensorrt(version)
    build = build_engine(GRAPH, INFO, (90, 60), workspace_mib=64)
    manifest = build.engine.manifest
    assert (manifest.toolchain.version, manifest.info.size_wh, manifest.input) == (version, (96, 64), "image")
    assert manifest.built_on.name in manifest.toolchain.gpu
    assert f"workspace {64 << 20}" in build.log


@pytest.mark.parametrize("version", ["8.6.1", "10.0.1", "12.0.0"])
def test_other_versions_are_refused_plainly(use_tensorrt, version):
    use_tensorrt(version)
    with pytest.raises(GpuUnavailableError, match=f"{version} is not supported. Install 10.3 to 11.x"):
        library()


def test_the_cache_goes_by_content_size_and_version(driver, use_tensorrt, monkeypatch):
    monkeypatch.setattr(builder, "_CACHED_ENGINES", 2)
    first = build_engine(GRAPH, INFO, (96, 64))
    assert build_engine(GRAPH, INFO, (96, 64)) == first._replace(reused=True)
    assert not build_engine(speck_finder(threshold=0.31).SerializeToString(), INFO, (96, 64)).reused
    assert "earlier builds 2" in build_engine(GRAPH, INFO, (64, 96)).log  # their kernel timings were passed on
    use_tensorrt("10.16.1")
    assert "earlier builds 0" in build_engine(GRAPH, INFO, (64, 96)).log
    assert len(list(builder.user_cache_path("thermwatch").glob("engines/*.engine*"))) == 2 * 3


def test_a_damaged_cache_is_rebuilt_and_an_unwritable_one_is_no_obstacle(engine_file, monkeypatch, caplog):
    (cached,) = builder.user_cache_path("thermwatch").glob("engines/*.engine")
    cached.write_bytes(b"\0" * cached.stat().st_size)
    assert build_engine(GRAPH, INFO, (90, 60)).engine.plan == engine_file.read_bytes()

    monkeypatch.setattr(builder, "user_cache_path", lambda _: engine_file)
    assert build_engine(GRAPH, INFO, (90, 60)).engine.plan == engine_file.read_bytes()
    assert "cannot be kept" in caplog.text


@pytest.mark.parametrize(
    ("field", "value", "here"), [("version", "8.6.1", "10.3.0"), ("gpu", "Xavier (sm_72)", r"sm_87")]
)
def test_an_engine_from_elsewhere_is_refused_naming_both_sides(engine_file, field, value, here):
    manifest = json.loads(beside(engine_file, "json").read_text())
    manifest["toolchain"][field] = value
    beside(engine_file, "json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=f"{value[:6]}.*but this machine has.*{here}.*\n.*build-engine.*--size 96x64"):
        Engine.load(engine_file)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: os.truncate(path, 100), "damaged"),
        (lambda path: beside(path, "json").unlink(), "no manifest"),
        (lambda path: beside(path, "json").write_bytes(b"\0" * 50), "cannot be read"),
        (lambda path: beside(path, "json").write_text('{"version": 2}'), "version"),
    ],
)
def test_a_damaged_or_foreign_engine_says_how_to_rebuild(engine_file, harm, cause):
    assert Engine.load(engine_file).plan
    harm(engine_file)
    with pytest.raises(InputError, match=f"{cause}.*\nRebuild it here"):
        Engine.load(engine_file)


@pytest.mark.parametrize("renames", range(3))
def test_a_power_cut_while_saving_leaves_the_old_engine_or_the_new(engine_file, monkeypatch, renames):
    old, new = Engine.load(engine_file), build_engine(GRAPH, INFO, (32, 32)).engine
    allowed, rename = iter(range(renames)), Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (next(allowed), rename(*paths)))
    with pytest.raises(StopIteration):
        new.save(engine_file)
    assert Engine.load(engine_file) == (new if renames == 2 else old)


def test_a_tensorrt_that_does_not_load_is_not_taken_for_an_absent_one(use_tensorrt, tmp_path, monkeypatch):
    use_tensorrt("10.3.0")
    del sys.modules["tensorrt"]
    (tmp_path / "tensorrt.py").write_text('raise ImportError("libnvdla_compiler.so: no such file", name="tensorrt")')
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(GpuUnavailableError, match=r"does not load \(libnvdla"):
        library()


def test_a_failed_build_gives_the_first_error(driver, use_tensorrt, monkeypatch):
    use_tensorrt("10.3.0", apart=True)
    monkeypatch.setenv("STANDIN_BUILD", "fail")
    with pytest.raises(ThermwatchError, match="Could not find any implementation for node a"):
        build_engine(GRAPH, INFO, (96, 64))


def test_rtx_names_the_node_that_it_cannot_convert(use_tensorrt):
    use_tensorrt("rtx")
    nodes = [("Resize", ["image", "", "half"], "scores", {"mode": "linear", "antialias": 1})]
    graph = make_model(nodes, {"half": [1, 1, 0.5, 0.5]}, opset=18).SerializeToString()
    with pytest.raises(InputError, match=r"node 'scores' \(Resize\).*ntialias.*export again"):
        build_engine(graph, INFO, (96, 64))


def test_another_orin_is_told_apart_by_its_multiprocessors(driver, engine_file, caplog):
    assert Engine.load(engine_file).manifest.built_on.multiprocessors == 8
    assert "multiprocessors" not in caplog.text
    driver.multiprocessors = 4
    Engine.load(engine_file)
    assert "tuned for 8 multiprocessors, and this GPU has 4" in caplog.text
    assert not build_engine(GRAPH, INFO, (90, 60)).reused


def test_rtx_builds_for_the_gpu_present_or_asks_for_the_full_tensorrt(driver, use_tensorrt, tmp_path):
    use_tensorrt("rtx")
    driver.present = False
    build_engine(GRAPH, INFO, (96, 64)).engine.save(portable := tmp_path / "portable.engine")

    driver.present, driver.major, driver.minor = True, 8, 9
    assert Engine.load(portable).manifest.toolchain.gpu is None
    driver.major, driver.minor = 7, 5
    with pytest.raises(InputError, match=r"but this machine has TensorRT for RTX .* on SM75"):
        Engine.load(portable)
    turing = build_engine(GRAPH, INFO, (96, 64)).engine
    assert turing.manifest.toolchain.gpu == "SM75"
    assert len(turing.plan) != portable.stat().st_size

    driver.major, driver.minor = 9, 0
    with pytest.raises(GpuUnavailableError, match=r"does not support .*sm_90.*full TensorRT"):
        build_engine(GRAPH, INFO, (96, 64))


def test_a_build_is_known_to_be_under_way_until_it_ends(driver, monkeypatch):
    during, compile_apart = [], builder._compile_apart
    monkeypatch.setattr(builder, "_compile_apart", lambda *given: during.append(is_building()) or compile_apart(*given))
    build_engine(GRAPH, INFO, (96, 64))
    assert (during, is_building()) == ([True], False)
