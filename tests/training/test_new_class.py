"""The path of docs/reference/training.md, from LabelMe frames with a new class to a gated engine."""

import json
import math

import cv2
import numpy as np
import pytest

from thermwatch.datasets.simulator.chance import Chance
from thermwatch.datasets.simulator.clutter import random_shore
from thermwatch.datasets.simulator.rendering import render
from thermwatch.datasets.simulator.scenes import add_vessel
from thermwatch.datasets.simulator.sensor import Sensor, as_video
from thermwatch.datasets.simulator.world import Body, Camera, Surface, Weather
from thermwatch.tools.cli import main

WIDTH, HEIGHT = 640, 512


def buoy(chance, weather, camera):
    x, y, z = camera.sight(chance.between(0, WIDTH), chance.between(0.5, 0.95) * HEIGHT)
    range_m = camera.height_m / -z
    size = chance.scale(10, 45) * range_m / camera.focal_px
    body = Body(2, "buoy", size, weather.water_k + chance.between(1, 7), position=(x * range_m, y * range_m, 0))
    body.yaw, body.roll = chance.around(math.pi), chance.around(0.15)
    for half, top, taper in ((0.35, 0.3, 0), (0.22, 1.3, chance.between(0, 0.7))):
        side = (-half * size, half * size)
        body.block(side, side, (0, top * size), Surface(chance.around(1)), taper)
    return body


def write_frames(folder, seeds):
    """A fairway from a mast, as 8-bit video, with polygons within a pixel of the true outlines."""
    folder.mkdir()
    for seed in seeds:
        chance = Chance(seed, 9)
        weather, focal_px = Weather.random(chance), chance.scale(900, 2500)
        camera = Camera((WIDTH, HEIGHT), focal_px, chance.between(5, 15), chance.between(40, 150) / focal_px)
        bodies = [random_shore(chance, weather, camera, 1500)] if chance(0.5) else []
        for _ in range(chance.count(1, 3)):
            add_vessel(bodies, chance, weather, camera, 1500)
        bodies += [buoy(chance, weather, camera) for _ in range(chance.count(1, 3))]
        kelvin, labels, _ = render(bodies, camera, weather)
        picture, hidden = as_video(Sensor.random(chance, (WIDTH, HEIGHT)).counts(kelvin, chance), chance)
        shapes = []
        for number, name in ((1, "ship"), (2, "Buoy")):
            fine = np.kron((labels == number) & ~hidden, np.ones((4, 4), np.uint8))
            for contour in cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                if len(points := (cv2.approxPolyDP(contour, 3, True)[:, 0] + 0.5) / 4) > 2:
                    shapes.append({"label": name, "points": points.tolist(), "shape_type": "polygon"})
        cv2.imwrite(str(folder / f"{seed}.png"), picture)
        (folder / f"{seed}.json").write_text(json.dumps({"shapes": shapes, "imagePath": f"{seed}.png"}))


@pytest.mark.long
def test_a_new_class_is_learned_and_passes_the_gate(tmp_path, monkeypatch, capsys):
    pytest.importorskip("tensorrt_rtx")
    monkeypatch.chdir(tmp_path)
    write_frames(tmp_path / "frames", range(100))
    write_frames(tmp_path / "other-frames", range(100, 150))
    assert main(["train", "frames", "--out=harbour"]) == 0
    build = "build-engine harbour/model.onnx --precision=int8 --calibration=frames --out=harbour.engine"
    assert main(build.split()) == 0
    assert json.loads((tmp_path / "harbour.engine.report.json").read_text())["gate"]["classes"]["buoy"]["loss"] <= 0.5
    capsys.readouterr()
    assert main(["evaluate", "harbour/model.onnx", "other-frames", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["iou"]["buoy"] > 0.7
