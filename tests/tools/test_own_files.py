"""Every command that writes, at a folder of the user's files that are named like its own."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.runtime.capture.samples import scene as flat
from tests.runtime.conftest import warm  # noqa: F401
from tests.runtime.rig import FakeCamera, eventually, scene, watching
from thermwatch.common.ownership import LIST_NAME, OwnFiles
from thermwatch.datasets.labelled import write_sample
from thermwatch.datasets.sample import Sample
from thermwatch.runtime.output.masks import encode_mask
from thermwatch.tools.cli import main, thermwatch

V1 = Path(__file__).parents[1] / "released" / "v1"
RUN = "run {set}/images --model {model} --threads 1 --masks --record --out {out}"
COMMANDS = {
    RUN: "frames.jsonl summary.json alerts.jsonl logbook.jsonl masks/000000.png overlays/000000-0.jpg",
    f"{RUN} --fps 5": "overlay.mp4",
    "simulate --count 1 --size 64x48 --out {out}": "classes.txt images/scene-000000.png masks/scene-000000.png",
    "evaluate {model} {set} --sheet {out}/worst.png": "worst.png",
    "calibrate-camera {set}/flat.npy --out {out}/camera.npz": "camera.npz",
    "build-engine {model} --out {out}/a.onnx": "a.onnx a.onnx.report.json a.onnx.preview.png",
    "report {run} --out {out}/patrol.html --out {out}/patrol.csv": "patrol.html patrol.csv",
    "label {set}/images --model {model} --threads 1 --count 1 --out {out}": "",
    "train {set} --steps 1 --out {out}": "model.onnx model.safetensors checkpoint.safetensors curves.png",
    "fit-hull demo --out {out}/hull.ubj": "hull.ubj hull.ubj.png",
}
SLOW = ("train", "fit-hull")  # their own tests run them to the end


@pytest.fixture(scope="module")
def start(warm, tmp_path_factory):  # noqa: F811
    folder = tmp_path_factory.mktemp("set")
    for index in range(2):
        counts = scene(index).counts
        write_sample(folder, str(index), Sample(counts, (counts > 29500).astype(np.uint8)), ["background", "ship"])
    np.save(folder / "flat.npy", [flat(seed=seed).clip(0, 29100) for seed in range(9)])
    return lambda command, out: main(command.format(set=folder, model=warm, run=V1 / "run", out=out).split())


def users_files(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture = name.endswith((".png", ".jpg")) and cv2.imencode(name[-4:], np.eye(9, dtype=np.uint8))[1].tobytes()
        (folder / name).write_bytes(picture or b'{"version": 1, "mine": true}\n')
    return contents(folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_command_that_writes_is_listed():
    commands = {name: thermwatch.get_command(None, name) for name in thermwatch.list_commands(None)}
    writing = {name for name in commands if any({"--out", "--sheet"} & {*one.opts} for one in commands[name].params)}
    assert writing == {command.split()[0] for command in COMMANDS}


@pytest.mark.parametrize(("command", "name"), [(one, name) for one in COMMANDS for name in COMMANDS[one].split()])
def test_a_file_of_the_users_is_refused_before_any_work(start, tmp_path, capsys, command, name):
    if command.startswith("train"):
        pytest.importorskip("torch")
    before = users_files(tmp_path, [name])
    assert start(command, tmp_path) == 2
    assert contents(tmp_path) == before
    assert f"{tmp_path / name} was not written by" in capsys.readouterr().err


@pytest.mark.parametrize("command", [command for command in COMMANDS if not command.startswith(SLOW)])
def test_our_results_are_replaced_until_the_user_changes_them(start, tmp_path, capsys, command):
    assert start(command, tmp_path) == start(command, tmp_path) == 0
    for path in contents(tmp_path):
        if path.name != LIST_NAME and not path.match("*.jsonl"):
            path.write_bytes(path.read_bytes() + b" ")
    before = contents(tmp_path)
    assert start(command, tmp_path) == 2 and "Give another --" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", [one for one in COMMANDS if not one.startswith((*SLOW, "report", "label"))])
def test_results_with_no_list_are_known_as_the_first_releases_are(start, tmp_path, command):
    assert start(command, tmp_path) == 0
    (tmp_path / LIST_NAME).unlink()
    if command.startswith("simulate"):
        (tmp_path / "classes.txt").write_text("background\nship\naircraft\n")
    assert start(command, tmp_path) == 0


def test_one_command_does_not_replace_anothers_result(start, tmp_path):
    assert start("calibrate-camera {set}/flat.npy --out {out}/a", tmp_path) == 0
    assert start("evaluate {model} {set} --sheet {out}/a", tmp_path) == 2


def test_runs_into_a_labelled_set_leave_even_masks_that_look_like_ours(start, tmp_path):
    names = ["bookmark.json", "overlays/mine.jpg", "recording/000000/000000000.tif", "masks/000001.png"]
    users_files(tmp_path, [*names, "evidence/000001-20270104T120000Z-contact/snapshot.jpg"])
    (tmp_path / "masks" / "000000.png").write_bytes(encode_mask(np.eye(9, dtype=np.uint8)))
    before = contents(tmp_path)
    for _ in range(2):
        assert start(RUN.replace(" --masks", ""), tmp_path) == 0
    assert before.items() <= contents(tmp_path).items()


@pytest.mark.parametrize("journal", [[], ["alerts.jsonl"]])
def test_a_live_run_refuses_nothing_and_makes_room_only_from_its_own(warm, tmp_path, journal):  # noqa: F811
    root = tmp_path / "thermwatch" if journal else tmp_path
    old = shutil.copytree(V1 / "run", root / "000002-20270104T120000Z", ignore=shutil.ignore_patterns("alerts.jsonl"))
    ours = contents(old)
    names = ["frames.jsonl", "summary.json", "overlay.mkv", "masks/000000.png", "recording/000000/000000000.tif"]
    users_files(
        root, [*names, "bookmark.json", f"{old.name}/notes.txt", *(f"000001-20270104T120000Z/{n}" for n in names)]
    )
    before = {path: content for path, content in users_files(tmp_path, journal).items() if path not in ours}
    with watching(FakeCamera(fps=200).source, model=warm, out=tmp_path, record=True, masks=True, storage_gb=0.001):
        eventually(lambda: not any(path.exists() for path in ours))
    assert before.items() <= contents(tmp_path).items()
    assert b'"kind":"contact"' in (root / "alerts.jsonl").read_bytes()


def test_what_a_killed_command_was_writing_stays_ours(tmp_path):
    writing = OwnFiles("report", tmp_path).writing(tmp_path / "a.html")
    writing.__enter__()
    (tmp_path / "a.html").write_text("<htm")
    with (tmp_path / LIST_NAME).open("ab") as file:
        file.write(b'\n["torn", "rep')
    OwnFiles("report", tmp_path).write(tmp_path / "a.html", b"<html>")
    assert OwnFiles("report", tmp_path).wrote(tmp_path / "a.html")
