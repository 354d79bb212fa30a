import base64
import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from thermwatch.common.errors import InputError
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
    assert split(both, ["uav"]) == (both[:1], both[1:])
    with pytest.raises(InputError, match="mast, uav"):
        split(both, ["boat"])
