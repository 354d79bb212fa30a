import base64
import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from thermwatch.common.errors import InputError
from thermwatch.common.ownership import OwnFiles
from thermwatch.datasets.class_names import simulated_numbers
from thermwatch.datasets.labelled import Entry, open_labelled, write_sample
from thermwatch.datasets.sample import IGNORE, Sample
from thermwatch.datasets.splits import split

SQUARE = [[10, 10], [30, 10], [30, 20], [10, 20]]
PIXELS = np.full((48, 64), 30000, np.uint16)


def shape(label, points=SQUARE, **more):
    return {"label": label, "points": points, **more}


def draw(folder, name, shapes, pixels=PIXELS, encoding="utf-8", **more):
    cv2.imwrite(str(folder / f"{name}.png"), pixels)
    document = {"shapes": shapes, "imagePath": f"{name}.png", "imageData": None, **more}
    (folder / f"{name}.json").write_text(json.dumps(document, ensure_ascii=False), encoding=encoding)


def labels_in(folder, classes=None):
    return [entry.load().labels for entry in open_labelled(folder, classes).entries]


def test_an_outline_covers_the_pixels_within_it(tmp_path):
    draw(tmp_path, "a", [shape("ship")])
    expected = np.zeros((48, 64), np.uint8)
    expected[10:20, 10:30] = 1
    np.testing.assert_array_equal(labels_in(tmp_path)[0], expected)


def test_labels_in_opposite_order_and_a_palette_mask_give_the_same_numbers(tmp_path):
    shapes = [shape("ship"), shape("buoy", [[40, 30], [44, 30]], shape_type="circle")]
    draw(tmp_path, "a", shapes)
    draw(tmp_path, "b", shapes[::-1])
    first, second = labels_in(tmp_path)
    assert (first[15, 15], first[30, 40]) == (2, 1)
    write_sample(tmp_path / "more", "c", Sample(PIXELS, np.uint8([0, 2, 1])[first]), ["background", "ship", "buoy"])
    for labels in (second, *labels_in(tmp_path, ["background", "buoy", "ship"])):
        np.testing.assert_array_equal(labels, first)


def test_files_as_people_save_them_load_like_clean_ones(tmp_path):
    draw(tmp_path, "a", [shape("båt")])
    draw(
        tmp_path, "b", [shape(" Båt ", shape_type=None), shape("x", [[1, 1]], shape_type="point")], encoding="utf-8-sig"
    )
    draw(tmp_path, "c", [shape("båt")], imagePath="C:\\Users\\old name.png")
    draw(tmp_path, "d", [shape("båt")], imagePath="..\\d.png")
    (tmp_path / "labels").mkdir()
    (tmp_path / "d.json").rename(tmp_path / "labels" / "d.JSON")
    (tmp_path / "._a.json").write_bytes(b"\0\5\26\7")
    assert open_labelled(tmp_path).classes == ("background", "båt")
    clean, *others = labels_in(tmp_path)
    assert len(others) == 3
    assert all((labels == clean).all() for labels in others)


def test_a_painted_mask_and_an_ignored_box(tmp_path):
    png = io.BytesIO()
    Image.fromarray(np.eye(3, dtype=np.uint8)).save(png, "PNG")
    painted = shape("ship", [[5, 6], [7, 8]], shape_type="mask", mask=base64.b64encode(png.getvalue()).decode())
    draw(tmp_path, "a", [painted, shape("__ignore__", [[70, 50], [60, 40]], shape_type="rectangle")])
    (labels,) = labels_in(tmp_path)
    assert np.argwhere(labels == 1).tolist() == [[6, 5], [7, 6], [8, 7]]
    assert np.count_nonzero(labels == IGNORE) == 4 * 8


@pytest.mark.parametrize("contrast", [500, -500])
def test_a_loose_box_labels_the_target_but_not_a_wire_through_it(tmp_path, contrast):
    pixels = PIXELS.copy()
    pixels[20:24, 28:34] = pixels[13, :] = 30000 + contrast
    draw(tmp_path, "a", [shape("drone", [[42, 32], [22, 12]], shape_type="rectangle")], pixels)
    (labels,) = labels_in(tmp_path)
    assert cv2.boundingRect((labels == 1).view(np.uint8)) == (28, 20, 6, 4)
    assert (labels[13, 30], labels[29, 30]) == (IGNORE, 0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "a.png").unlink(), "a.json has no image"),
        (lambda folder: (folder / "a.json").write_text('{"shapes": ['), "a.json is not a LabelMe file"),
        (lambda folder: draw(folder, "a", [shape("shpi")]), "a.json uses the label 'shpi'"),
        (lambda folder: draw(folder, "a", [shape("ship", [[1, 1]])]), "unusable points"),
        (lambda folder: draw(folder, "a", [shape("ship", shape_type="poligon")]), "'poligon' is not a shape"),
        (lambda folder: draw(folder, "a", [], imageWidth=10**6, imageHeight=10**6), "drawn on 1000000×1000000"),
    ],
)
def test_a_broken_pair_is_named(tmp_path, damage, message):
    draw(tmp_path, "a", [shape("ship")])
    damage(tmp_path)
    with pytest.raises(InputError, match=message):
        labels_in(tmp_path, ["background", "ship"])


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.full((48, 64), 7, np.uint8), "value 7"),
        (np.zeros((48, 64, 3), np.uint8), "colours"),
        (np.zeros((24, 32), np.uint8), "32×24 pixels"),
        (np.eye(48, 64, dtype=np.uint8) * 255, "only 0 and 255"),
    ],
)
def test_a_mask_that_could_be_misread_is_refused(tmp_path, mask, message):
    write_sample(tmp_path, "a", Sample(PIXELS, np.zeros((48, 64), np.uint8)), ["background", "ship"])
    cv2.imwrite(str(tmp_path / "masks" / "a.png"), mask)
    with pytest.raises(InputError, match=message):
        labels_in(tmp_path)


def entries(names):
    return [Entry(name, Path(name), Path(name), None, {}) for name in names]


def test_a_split_keeps_each_sequence_on_one_side():
    training, validation = split(entries(f"clip{clip}_{frame}.png" for clip in range(20) for frame in range(5)))
    assert len(validation) == 15
    assert not {e.name.split("_")[0] for e in training} & {e.name.split("_")[0] for e in validation}


def test_one_sequence_gives_up_its_end_and_a_source_can_be_held_out():
    assert [e.name for e in split(entries(f"{frame}.png" for frame in range(20)))[1]] == ["17.png", "18.png", "19.png"]
    both = entries(["mast/1.png", "uav/images/1.png"])
    assert split(both, ["uav"]) == split(both, ["./uav/images/"]) == (both[:1], both[1:])
    with pytest.raises(InputError, match="mast, uav"):
        split(both, ["boat"])


@pytest.mark.parametrize(
    "pattern",
    [
        "{clip}_{frame:04}_T.png",
        "{clip}_{frame:04}_{kind}.png",
        "{frame:04}_{clip}.png",
        "{clip}-{frame}_640x512.png",
        "frame{frame}_clip{number}.png",
        "DJI_{number:04}_T_{frame}.jpg",
        "{clip}_202701041200{frame:02}_{frame:04}_T.jpg",
        "{clip}_12-{frame:02}-30.png",
        "{clip}_{frame}.25s.png",
        "{clip}_{frame}_jpg.rf.{frame:x}a{number}f.jpg",
    ],
)
@pytest.mark.parametrize("lengths", [(7,) * 6, (8, 12)])
def test_whole_clips_are_held_out_wherever_their_frame_number_stands(pattern, lengths):
    clip_of = {
        pattern.format(clip=clip, number=number, frame=frame, kind="TW"[frame % 2]): clip
        for number, (clip, length) in enumerate(
            zip(("bay", "cape", "dock", "gulf", "pier", "reef"), lengths, strict=False)
        )
        for frame in range(length)
    }
    training, validation = ({clip_of[entry.name] for entry in side} for side in split(entries(sorted(clip_of))))
    assert len(validation) == 1 and not training & validation


def masked(folder, listed, sea, ship):
    write_sample(folder, "a", Sample(PIXELS, np.where(np.eye(48, 64), ship, sea).astype(np.uint8)), [])
    (folder / "classes.txt").write_text(listed)
    return folder


@pytest.mark.parametrize(
    ("listed", "sea", "ship", "classes"),
    [
        ("sea\nship\n", 0, 1, ("ship",)),
        ("Water\r\nbuoy\r\nShip\r\n\r\n", 0, 2, ("buoy", "ship")),
        ("__background__\nship", 0, 1, ("ship",)),
        ("__ignore__\n_background_\nship", 0, 1, ("ship",)),
        ("ship\nbackground", 1, 0, ("ship",)),
        ("buoy\nbackground\nship", 1, 2, ("buoy", "ship")),
        ("ship\nsea", 1, 0, ("ship",)),
        ("background\nbuoy\nbuoy\nship", 0, 3, ("buoy", "ship")),
        ("ship\nbuoy", 0, 1, ("ship", "buoy")),
        ("raft\nship", 0, 2, ("raft", "ship")),
        ("0. Sea\n1 - Ship", 0, 1, ("ship",)),
        ("0 meer\n1 ship", 0, 1, ("ship",)),
        ("# values\n7: ship", 0, 7, ("ship",)),
        ("ship,0\nbackground,3", 3, 0, ("ship",)),
    ],
)
def test_a_class_list_is_obeyed_wherever_its_background_stands(tmp_path, listed, sea, ship, classes):
    labelled = open_labelled(masked(tmp_path, listed, sea, ship))
    assert labelled.classes == ("background", *classes)
    np.testing.assert_array_equal(labelled.entries[0].load().labels, np.eye(48, 64) * labelled.classes.index("ship"))


@pytest.mark.parametrize("listed", ["meer\nschiff", "ship\nbackground", "0 ship\n1 buoy"])
def test_an_ambiguous_class_list_is_refused_with_advice_that_works(tmp_path, listed):
    with pytest.raises(InputError, match="'0 background'"):
        open_labelled(masked(tmp_path, listed, 0, 1))
    assert labels_in(masked(tmp_path, "0 background\n1 ship", 0, 1))[0].sum() == 48


def test_a_list_that_only_counts_its_lines_does_not_hide_the_ships(tmp_path):
    with pytest.raises(InputError, match="value 0"):
        labels_in(masked(tmp_path, "1. sea\n2. ship", 0, 1))


def test_stray_json_is_passed_over_with_a_notice(tmp_path, caplog):
    draw(tmp_path, "a", [shape("ship")])
    cv2.imwrite(str(tmp_path / "b.png"), PIXELS)
    for name, text in (("b.json", '{"gimbal": -30}'), ("notes.json", "[1, 2"), ("list.json", "[]")):
        (tmp_path / name).write_text(text)
    assert [entry.name for entry in open_labelled(tmp_path).entries] == ["a.png"]
    assert "b.json, list.json, notes.json" in caplog.text
    (tmp_path / "b.json").write_text("")
    with pytest.raises(InputError, match=r"b\.json is not a LabelMe file"):
        open_labelled(tmp_path)


def test_a_runs_masks_are_not_labels(tmp_path):
    masked(tmp_path, "background\nship", 0, 1)
    OwnFiles("run", tmp_path / "out").write(tmp_path / "out/masks/000000.png", (tmp_path / "masks/a.png").read_bytes())
    assert len(open_labelled(tmp_path).entries) == 1


@pytest.mark.parametrize(
    ("classes", "hulls", "numbers"),
    [
        (["buoy", "boat"], ["boat"], [2, IGNORE]),
        (["drones", "boat", "ship"], ["boat", "ship"], [3, 1]),
        (["schiff"], ["schiff"], [1, IGNORE]),
        (["boat", "tanker"], ["boat"], [IGNORE, IGNORE]),  # a simulated tanker must not be taught as a boat
        (["boat", "vessel", "aircraft"], [], [IGNORE, 3]),
    ],
)
def test_simulated_targets_take_the_sets_class_and_are_never_background(classes, hulls, numbers):
    assert simulated_numbers(["background", "ship", "aircraft"], ["background", *classes], hulls) == [0, *numbers]
