"""One set as LabelMe, COCO and YOLO labels."""

import json
import shutil

import cv2
import numpy as np
import pytest

from tests.support.models import saved, speck_finder, speck_frame
from thermwatch.common.errors import InputError
from thermwatch.datasets.labelled import open_labelled
from thermwatch.tools.cli import main

WIDTH, HEIGHT, NAMES = 97, 67, ["ship", "aircraft"]


def frame(seed):
    """The ship has an outline and the aircraft a loose box. The last frame is empty."""
    counts, labels = speck_frame(seed, (HEIGHT, WIDTH), classes=() if seed == 2 else (1, 2))
    (x, y, w, h), (left, top, *_) = (cv2.boundingRect((labels == index).view(np.uint8)) for index in (1, 2))
    outline = [[x - 0.5, y], [x + w + 1.25, y], [x + w, y + h], [x, y + h]]
    return counts, (outline, [[left - 1, top - 1], [left + 4, top + 4]]) if seed != 2 else ()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else cv2.imencode(".png", content)[1].tobytes())


def coco(seeds=range(3), name="{}.png"):
    images = [{"id": seed, "file_name": name.format(seed), "width": WIDTH, "height": HEIGHT} for seed in seeds]
    annotations = []
    for seed in filter(lambda seed: seed != 2, seeds):
        outline, (corner, _) = frame(seed)[1]
        annotations += [
            {"id": 10 + seed, "image_id": seed, "category_id": 7, "segmentation": [np.ravel(outline).tolist()]},
            {"id": 20 + seed, "image_id": seed, "category_id": 9, "segmentation": [], "bbox": [*corner, 5, 5]},
        ]
    categories = [{"id": 0, "name": "my project"}, {"id": 7, "name": "Ship"}, {"id": 9, "name": "aircraft"}]
    return {"images": images, "annotations": annotations, "categories": categories}


@pytest.fixture
def sets(tmp_path):
    for seed in range(3):
        counts, shapes = frame(seed)
        for folder in ("labelme", "coco/val2017", "yolo/images/val"):
            write(tmp_path / folder / f"{seed}.png", counts)
        drawn = [
            {"label": name, "points": points, "shape_type": kind}
            for name, points, kind in zip(NAMES, shapes, ("polygon", "rectangle"), strict=False)
        ]
        write(tmp_path / f"labelme/{seed}.json", json.dumps({"shapes": drawn}))
        if shapes:
            outline, box = (np.divide(points, (WIDTH, HEIGHT)) for points in shapes)
            rows = [[0, *outline.ravel()], [1, *box.mean(axis=0), *(box[1] - box[0])]]
            write(tmp_path / f"yolo/labels/val/{seed}.txt", "\n".join(" ".join(f"{x:g}" for x in row) for row in rows))
    write(tmp_path / "coco/annotations/instances_val2017.json", json.dumps(coco()))
    write(tmp_path / "yolo/data.yaml", "path: /content/set\nval: images/val\nnames:\n  0: ship\n  1: aircraft\n")
    return tmp_path


def masks(path):
    return np.array([entry.load().labels for entry in open_labelled(path, ["background", *NAMES]).entries])


def test_the_three_formats_give_the_same_scores(sets, capsys):
    model, reports = saved(speck_finder(), sets / "model.onnx"), []
    for name in ("labelme", "coco", "yolo"):
        assert main(["evaluate", str(model), str(sets / name), "--json"]) == 0
        reports.append(json.loads(capsys.readouterr().out))
    assert reports[0] == reports[1] == reports[2]
    assert reports[0]["frames"] == 3
    assert 0.5 < reports[0]["iou"]["ship"] < reports[0]["iou"]["aircraft"]


@pytest.mark.parametrize("path", ["coco/annotations/instances_val2017.json", "yolo/data.yaml", "yolo/images/val"])
def test_a_set_can_be_named_by_its_file_or_one_of_its_parts(sets, path, monkeypatch):
    monkeypatch.chdir(sets)
    for given in (sets / path, (sets / path).relative_to(sets)):
        np.testing.assert_array_equal(masks(given), masks(sets / "labelme"))
        assert open_labelled(given).classes == ("background", *NAMES)


def test_files_as_windows_and_labelimg_save_them(sets):
    for file in (sets / "yolo/labels/val").iterdir():
        write(sets / "yolo/images/val" / file.name, "\ufeff" + file.read_text().replace("\n", " \r\n") + "\r\n\r\n")
    shutil.rmtree(sets / "yolo/labels")
    (sets / "yolo/data.yaml").unlink()
    write(sets / "yolo/images/val/classes.txt", "ship\r\naircraft\r\n")
    np.testing.assert_array_equal(masks(sets / "yolo"), masks(sets / "labelme")[:2])
    write(sets / "coco/annotations/instances_val2017.json", "\ufeff" + json.dumps(coco(name="C:\\sea\\{}.PNG")))
    np.testing.assert_array_equal(masks(sets / "coco"), masks(sets / "labelme"))


def test_what_only_looks_like_yolo_is_not_read_as_it(sets):
    expected = masks(sets / "labelme")[:2]
    (sets / "labelme/2.json").unlink()
    write(sets / "labelme/2.txt", "fog, to be labelled")
    write(sets / "labelme/classes.txt", "background\nship\naircraft\n")
    np.testing.assert_array_equal(masks(sets / "labelme"), expected)
    for file in (sets / "yolo/labels/val").iterdir():
        file.rename(file.with_suffix(".xml"))
    with pytest.raises(InputError, match="has no labels"):  # and is not a set of empty seas
        masks(sets / "yolo")


def test_images_of_one_name_go_with_the_file_called_after_their_folder(sets):
    write(sets / "coco/train2017/0.png", frame(0)[0])
    write(sets / "coco/annotations/instances_train2017.json", json.dumps(coco([0])))
    entries = open_labelled(sets / "coco").entries
    assert [entry.image.parent.name in entry.label_file.name for entry in entries] == [True] * 4


@pytest.mark.parametrize("counts", [[1010, 3, 64, 3, 64, 2, 5353], "bo03P200OYU5"])
def test_run_length_masks(sets, counts):
    labels = coco([0])
    labels["annotations"] = [{"image_id": 0, "category_id": 7, "segmentation": {"size": [67, 97], "counts": counts}}]
    write(sets / "coco/annotations/instances_val2017.json", json.dumps(labels))
    expected = np.zeros((1, HEIGHT, WIDTH))
    expected[0, 5:8, 15:17] = expected[0, 5:7, 17] = 1
    np.testing.assert_array_equal(masks(sets / "coco"), expected)


@pytest.mark.parametrize(
    ("file", "old", "new", "fault"),
    [
        ("yolo/labels/val/0.txt", "\n1 ", "\n2 ", "line 2: the class is 2"),
        ("yolo/labels/val/0.txt", "\n1 0.", "\n1 30.", "line 2: .*not pixels"),
        ("yolo/labels/val/0.txt", "\n1 ", "\n1 0.9 ", "line 2: .*5 follow"),
        ("yolo/labels/val/0.txt", ".", ",", "line 1: expected only numbers"),
        ("yolo/labels/val/9.txt", "", "0 .5 .5 .1 .1", "has no image"),
        ("yolo/data.yaml", "  1: ", "\t1: ", "line 5"),
        ("yolo/data.yaml", "names", "nc: 3\nnames", "nc is 3"),
        ("coco/annotations/instances_val2017.json", '"aircraft"}]}', "", "truncated"),
        ("coco/annotations/instances_val2017.json", '"category_id": 9', '"category_id": 8', "20 belongs to category 8"),
        ("coco/annotations/instances_val2017.json", '"image_id": 1', '"image_id": 5', "image 5"),
        ("coco/annotations/instances_val2017.json", "1.png", "8.png", "8.png, which is not there"),
        ("coco/annotations/instances_val2017.json", '"width": 97', '"width": 194', "drawn on 194×67"),
        ("coco/annotations/instances_val2017.json", '"bbox": [', '"bbox": [99', "20 lies outside"),
        ("coco/annotations/instances_val2017.json", "[],", '{"size": [67, 97], "counts": [5]},', "do not add up"),
    ],
)
def test_a_damaged_or_mismatched_file_is_named_with_its_fault(sets, file, old, new, fault):
    path = sets / file
    write(path, path.read_text().replace(old, new) if old else new)
    with pytest.raises(InputError, match=f"{path.name}.*{fault}"):
        masks(sets / file.split("/")[0])
