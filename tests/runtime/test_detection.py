import numpy as np

from thermwatch.engines.model_info import ModelInfo
from thermwatch.runtime.detection import find_targets

INFO = ModelInfo(classes=("background", "ship", "aircraft"), hull_classes=("ship",), output="logits")


def targets_in(mask, sure=250):
    return find_targets(mask, np.uint8(sure) * (mask > 0), INFO)


def test_a_detached_mast_and_a_mislabelled_funnel_belong_to_the_ship():
    mask = np.zeros((60, 80), np.uint8)
    mask[40:50, 10:60], mask[20:38, 30], mask[36:40, 12:16] = 1, 1, 2
    (ship,) = targets_in(mask)
    assert (ship.class_name, ship.box, ship.has_hull) == ("ship", (10, 20, 50, 30), True)
    assert ship.mask.sum() == np.count_nonzero(mask)


def test_small_targets_in_opposite_corners_keep_their_own_pixels():
    mask = np.zeros((513, 641), np.uint8)
    mask[:3, :3], mask[-2:, -3:] = 2, 1
    assert {(t.class_name, t.box) for t in targets_in(mask)} == {("aircraft", (0, 0, 3, 3)), ("ship", (638, 511, 3, 2))}


def test_doubtful_patches_and_single_pixels_are_not_targets():
    mask = np.zeros((20, 20), np.uint8)
    assert targets_in(mask) == []
    mask[3, 3] = 2
    assert targets_in(mask) == []
    mask[10:15, 10:15] = 1
    assert len(targets_in(mask)) == 1
    assert targets_in(mask, sure=135) == []


def test_pixels_that_refinement_added_widen_the_box_but_leave_the_score():
    mask, confidence = np.zeros((2, 20, 20), np.uint8)
    mask[5:15, 5:15], confidence[8:11, 8:11] = 1, 255
    (ship,) = find_targets(mask, confidence, INFO)
    assert (ship.box, ship.score) == ((5, 5, 10, 10), 1.0)


def test_a_doubtful_piece_beside_a_ship_is_part_of_it_but_a_sure_or_distant_one_is_another():
    mask = np.zeros((100, 300), np.uint8)
    mask[60:80, 10:110] = mask[52:56, 40:50] = mask[52:56, 200:210] = 1
    confidence = np.uint8(250) * mask
    assert len(find_targets(mask, confidence, INFO)) == 3
    confidence[52:56] = 215 * mask[52:56]
    assert [target.box for target in find_targets(mask, confidence, INFO)] == [(10, 52, 100, 28), (200, 52, 10, 4)]


def test_a_target_that_refinement_joins_to_a_doubtful_patch_is_still_reported():
    mask, confidence = np.zeros((2, 20, 60), np.uint8)
    mask[5:10, 5:50], confidence[5:10, 5:10], confidence[5:10, 20:50] = 1, 204, 130
    (ship,) = find_targets(mask, confidence, INFO)
    assert (ship.box, ship.score) == ((5, 5, 45, 5), 0.8)


def test_a_piece_between_two_ships_joins_the_nearer():
    mask = np.zeros((80, 130), np.uint8)
    mask[10:30, 10:120] = mask[50:70, 10:110] = mask[40:46, 40:43] = 1
    confidence = np.uint8(250) * mask
    confidence[40:46] = 200 * mask[40:46]
    assert [target.box for target in find_targets(mask, confidence, INFO)] == [(10, 10, 110, 20), (10, 40, 100, 30)]
