"""The contrast detector, the scene map's part in detection, and people."""

import cv2
import numpy as np
import pytest

from thermwatch.engines.classes import NO_ALERT, ClassSettings
from thermwatch.engines.model_info import ModelInfo
from thermwatch.runtime import Frame, Pipeline
from thermwatch.runtime.alerts import contact_observations
from thermwatch.runtime.detection import find_candidates, find_targets
from thermwatch.runtime.objects import with_objects
from thermwatch.runtime.places import with_alerts
from thermwatch.runtime.preparation import prepare

INFO = ModelInfo(classes=("background", "ship", "aircraft", "person"), hull_classes=("ship",), output="logits")
CLASSES = INFO.class_table()
WATER, SKY, LAND = (np.eye(3, dtype=np.float32)[place, :, None, None] * np.ones((30, 40), "f") for place in range(3))


def hazy_sea():
    """With heavy vignetting, column noise and dead pixels."""
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[-1:1:240j, -1:1:320j]
    counts = 3000 - 60 * (rows**2 + columns**2) + rng.normal(0, 2, (240, 320)) + rng.normal(0, 2, 320)
    counts[rng.integers(0, 240, 6), rng.integers(0, 320, 6)] = 9000
    return counts.astype(np.float32)


def objects_in(counts, scene, targets=()):
    return [one for one in with_objects(targets, prepare(counts), CLASSES, scene) if not one.weak]


def named(mask, scene, sure=230):
    return with_alerts(find_candidates(mask, np.uint8(sure) * (mask > 0), INFO, CLASSES, scene), CLASSES, scene)


@pytest.mark.parametrize("scene", [WATER, None], ids=["water", "no scene map"])
@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize(("length", "height"), [(6, 3), (17, 6), (55, 9)])
def test_a_lone_boat_is_an_object_and_the_empty_sea_has_none(scene, polarity, length, height):
    counts = hazy_sea()
    assert objects_in(polarity * counts, scene) == []
    counts[100 : 100 + height, 131 : 131 + length] += 30
    (boat,) = objects_in(polarity * counts, scene)
    assert (boat.class_name, boat.alert, boat.afloat) == ("object", "contact", True)
    assert boat.box.iou(boat.box._make((131, 100, length, height))) > 0.5


def test_the_same_spot_is_nothing_on_land_and_an_aircraft_in_a_clear_sky():
    counts = hazy_sea()
    counts[100:108, 130:140] += 90
    assert objects_in(counts, LAND) == []
    assert [one.class_name for one in objects_in(counts, SKY)] == ["aircraft"]


def test_a_pier_and_a_sea_of_whitecaps_are_no_objects():
    pier, rough, rng = hazy_sea(), hazy_sea(), np.random.default_rng(1)
    pier[:150, 100:108] += 40
    for x, y in zip(rng.integers(0, 320, 150), rng.integers(0, 240, 150), strict=True):
        rough[y : y + 2, x : x + 6] += rng.uniform(10, 25)
    assert objects_in(pier, WATER) == objects_in(rough, WATER) == []


def test_a_spot_confirms_a_doubtful_ship_and_is_not_reported_beside_a_sure_one():
    counts, mask = hazy_sea(), np.zeros((240, 320), np.uint8)
    counts[100:106, 130:147] += 30
    mask[100:106, 130:147] = 1
    for sure in (140, 250):
        assert [one.class_name for one in objects_in(counts, WATER, named(mask, WATER, sure))] == ["ship"]


def test_an_unlikely_place_lowers_a_score_but_is_no_veto():
    mask = np.zeros((240, 320), np.uint8)
    mask[100:110, 100:130] = 1
    assert [named(mask, *case)[0].weak for case in ((WATER,), (LAND,), (LAND, 254))] == [False, True, False]
    assert [named(2 * mask, scene)[0].class_name for scene in (SKY, LAND, WATER)] == ["aircraft", "aircraft", "object"]


@pytest.mark.parametrize(
    ("scene", "alert"),
    [(WATER, "person_in_water"), (LAND, NO_ALERT), ((WATER + LAND) / 2, "contact"), (None, "contact")],
    ids=["water", "land", "doubtful", "no scene map"],
)
def test_a_persons_alert_follows_the_place(scene, alert):
    mask = np.zeros((240, 320), np.uint8)
    mask[100:106, 100:116] = 3
    (person,) = named(mask, scene, sure=250)
    assert person.alert == alert
    assert [one.kind for one in contact_observations([person])] == [alert] * (alert != NO_ALERT)


@pytest.mark.parametrize(
    ("scene", "sure", "names"), [(WATER, 200, ["object"]), (WATER, 240, ["person"]), (WATER, 160, []), (LAND, 200, [])]
)
def test_a_doubtful_person_on_the_water_is_still_an_object(scene, sure, names):
    mask, strict = np.zeros((240, 320), np.uint8), INFO.class_table({"person": ClassSettings(min_score=0.9)})
    mask[100:104, 100:104] = 3
    found = find_targets(mask, np.uint8(sure) * (mask > 0), INFO, classes=strict, scene=scene)
    assert [one.class_name for one in found] == names


def test_a_swimmer_alongside_is_an_alarm_and_the_crew_on_deck_is_not():
    mask = np.zeros((240, 320), np.uint8)
    mask[100:120, 100:200], mask[88:100, 120:125], mask[120:126, 150:166] = 1, 3, 3
    found = {(one.class_name, one.box.y, one.alert) for one in named(mask, WATER, sure=250)}
    assert found == {("ship", 88, "contact"), ("person", 88, NO_ALERT), ("person", 120, "person_in_water")}


def test_two_people_who_touch_are_two():
    confidence = np.zeros((240, 320), np.uint8)
    confidence[100:114, 100:114] = 150
    for x in (103, 110):
        cv2.ellipse(confidence, (x, 107), (2, 5), 0, 0, 360, 250, cv2.FILLED)
    assert len(find_candidates(3 * (confidence > 0).view(np.uint8), confidence, INFO, CLASSES, LAND)) == 2


@pytest.mark.parametrize(("contrast", "reported"), [(25, False), (120, True)])
def test_among_whitecaps_a_small_ship_must_outshine_them(contrast, reported):
    counts, mask = hazy_sea(), np.zeros((240, 320), np.uint8)
    for x in range(20, 300, 40):
        counts[90 + x // 10 : 94 + x // 10, x : x + 8] += 25 if x != 140 else contrast
    mask[104:108, 140:148] = 1
    assert any(one.has_hull for one in objects_in(counts, WATER, named(mask, WATER))) == reported


@pytest.mark.parametrize(("length", "sure"), [(16, 140), (16, 235), (8, 255)], ids=["weak", "doubtful", "tiny"])
def test_what_may_as_well_be_a_bird_is_only_a_contact(length, sure):
    mask = np.zeros((240, 320), np.uint8)
    mask[100:106, 100 : 100 + length] = 3
    assert [(one.class_name, one.alert) for one in named(mask, WATER, sure)] == [("person", "contact")]


@pytest.mark.parametrize("limit", [{}, {"min_score": 1}, {"min_pixels": 500}], ids=str)
def test_a_limit_that_the_user_sets_holds_however_long_a_target_stays(limit):
    counts = hazy_sea()
    counts[100:106, 130:147] += 30
    names = ("ship", "aircraft", "object")
    with Pipeline(threads=1, classes=dict.fromkeys(names, limit)) as pipeline:
        seen = [pipeline.process(Frame(counts + index % 2, index / 3, index)).targets for index in range(20)]
    assert any(one.class_name in names for targets in seen for one in targets) == (not limit)
