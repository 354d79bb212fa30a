import numpy as np
import pytest

from tests.training.toys import TOY_CLASSES, toy
from thermwatch.common.errors import InputError
from thermwatch.datasets.labelled import open_labelled, write_sample
from thermwatch.datasets.sample import ANY_SURFACE, LAND
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.segmentation import open_segmenter
from thermwatch.tools.cli import main

SAMPLE = toy(np.random.default_rng(0))


def land_share(model):
    with open_segmenter(model, threads=1) as segmenter:
        return segmenter.segment(prepare(SAMPLE.counts)).scene[2].mean()


def test_a_scene_map_is_learnt_from_labels_and_kept_without_them(tmp_path, toy_folder):
    for number in range(6):
        write_sample(tmp_path / "land", str(number), SAMPLE._replace(scene_map=SAMPLE.labels * 0 + LAND), TOY_CLASSES)
    first = ["train", str(tmp_path / "land"), "--out", str(tmp_path / "a"), "--weights", "scratch", "--steps", "40"]
    assert main([*first, "--batch", "2", "--pause-at", "10"]) == 0
    assert main([*first, "--batch", "2"]) == 0
    assert land_share(tmp_path / "a" / "model.onnx") > 0.5
    start = str(tmp_path / "a" / "model.safetensors")
    assert main(["train", str(toy_folder), "--out", str(tmp_path / "b"), "--weights", start, "--steps", "6"]) == 0
    assert land_share(tmp_path / "b" / "model.onnx") > 0.5


def test_zero_is_unknown_and_other_values_are_refused_by_name(tmp_path):
    write_sample(tmp_path, "a", SAMPLE._replace(scene_map=SAMPLE.labels * 0), TOY_CLASSES)
    (entry,) = open_labelled(tmp_path).entries
    assert (entry.load().scene_map == ANY_SURFACE).all()
    write_sample(tmp_path, "a", SAMPLE._replace(scene_map=SAMPLE.labels * 0 + 255), TOY_CLASSES)
    with pytest.raises(InputError, match=r"scenes.a\.png"):
        entry.load()
