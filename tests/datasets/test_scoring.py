import json

import cv2
import numpy as np
import pytest

from thermwatch.datasets.sample import IGNORE
from thermwatch.datasets.scoring import Scores
from thermwatch.engines.model_info import ModelInfo
from thermwatch.tools.cli import main


def test_scores_match_a_count_by_hand_and_an_absent_class_is_unmeasured():
    truth, predicted = np.zeros((2, 100, 100), np.uint8)
    truth[10:20, 10:50], predicted[10:20, 20:50] = 1, 1
    truth[60:63, 60:63] = 1
    predicted[80:82, 10:13] = 1
    truth[90:, 90:], predicted[92:, 92:] = IGNORE, 1
    scores = Scores(ModelInfo(classes=("background", "ship", "aircraft"), output="logits"))
    scores.add(truth, predicted)
    report = scores.report()
    assert report["iou"]["ship"] == pytest.approx(300 / 415)
    assert report["iou"]["aircraft"] is None
    assert report["mpa"] == pytest.approx((300 / 409 + 9485 / 9491) / 2)
    assert report["targets"]["small"] == {"labelled": 1, "found": 0, "false": 1}
    assert report["targets"]["medium"] == {"labelled": 1, "found": 1, "false": 0}


@pytest.mark.parametrize(("shift", "low", "high"), [(0, 1, 1), (2, 1, 1), (5, 0.01, 0.3)])
def test_outlines_match_within_two_pixels(shift, low, high):
    truth = np.zeros((80, 80), np.uint8)
    truth[20:50, 20:50] = 1
    scores = Scores(ModelInfo(classes=("background", "ship"), output="logits"))
    scores.add(truth, np.roll(truth, (shift, shift), (0, 1)))
    assert low <= scores.report()["boundary_f"] <= high


def test_the_bundled_model_scores_well_on_a_folder_that_simulate_wrote(tmp_path, capsys):
    assert main(["simulate", "--out", str(tmp_path / "set"), "--count", "30", "--size", "320x256"]) == 0
    capsys.readouterr()
    assert main(["evaluate", "default", str(tmp_path / "set"), "--json", "--sheet", str(tmp_path / "worst.png")]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["frames"] == 30
    assert min(report["iou"][name] for name in ("background", "ship", "aircraft")) > 0.5
    assert report["unrefined"]["iou"] != report["iou"]
    assert cv2.imread(str(tmp_path / "worst.png")).shape == (960, 1600, 3)


def test_a_target_that_refinement_has_broken_up_is_counted_once():
    truth, predicted, confidence = np.zeros((3, 40, 80), np.uint8)
    predicted[10:13, 10:13] = predicted[10:13, 30:33] = 1
    confidence[10:13, 10:33] = 255
    scores = Scores(ModelInfo(classes=("background", "ship"), output="logits"))
    scores.add(truth, predicted, confidence)
    assert +scores.false == {"medium": 1}
