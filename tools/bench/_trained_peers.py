"""Other people's networks, trained by their own frameworks just long enough to find simulated ships."""

import importlib
import os
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...datasets.simulator.passage import Passage
from ...runtime.arrays import Array, Mask

SIDE_PX = 128
IMAGENET = np.reshape([0.485, 0.456, 0.406, 0.229, 0.224, 0.225], (2, 3, 1, 1)).astype(np.float32)
# Each export's network, and the arguments that it is exported with.
YOLOS: dict[str, tuple[str, dict[str, Any]]] = {
    "yolov8": ("yolov8n", {}),
    "yolov8-nms": ("yolov8n", {"nms": True}),
    "yolo11-seg": ("yolo11n-seg", {}),
    "yolo11-seg-nms": ("yolo11n-seg", {"nms": True}),
    "yolo11-seg-dynamic": ("yolo11n-seg", {"dynamic": True}),
    "yolo26-seg": ("yolo26n-seg", {}),
    "yolo26-seg-end2end": ("yolo26n-seg", {"nms": False}),
}
_FRAMES, _BATCH, _STEPS = 256, 8, 160
_YOLO_TRAINING = {
    "epochs": 10,
    "batch": _BATCH,
    "nbs": _BATCH,
    "optimizer": "AdamW",
    "lr0": 0.003,
    "warmup_epochs": 0,
    "mosaic": 0,
    "scale": 0.3,
    "device": "cpu",
    "workers": 0,
    "amp": False,
    "val": False,
    "plots": False,
    "exist_ok": True,
}


def ship_picture(seed: int, size_wh: tuple[int, int]) -> tuple[Array, Mask]:
    """An 8-bit picture of one ship, and its mask."""
    scene = Passage(seed, size_wh).scene(seed % 10)
    return cv2.normalize(scene.frame.counts, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), scene.labels == 1


def ultralytics(folder: Path) -> Any:
    """By default it reports its use over the network, and installs packages."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(folder))
    package = importlib.import_module("ultralytics")
    package.settings.update(sync=False)
    return package


def in_open_water(picture: Array) -> Array:
    """A 640x512 frame around a picture of the peers' size, whose ship then keeps the size that they have learnt."""
    return np.pad(picture, [[(side - SIDE_PX) // 2] * 2 for side in (512, 640)], "edge")


def yolo_export(name: str, folder: Path) -> Path:
    network, arguments = YOLOS[name]
    weights = _trained_yolo(f"{network}.yaml", folder, network, np.asarray, imgsz=SIDE_PX)
    return _exported(weights, folder / f"{name}.onnx", imgsz=SIDE_PX, **arguments)


def full_size_yolo_export(folder: Path) -> Path:
    """Trained further on whole frames. It would otherwise see hundreds of ships in each, and be slow for that."""
    start = _trained_yolo("yolo11n-seg.yaml", folder, "yolo11n-seg", np.asarray, imgsz=SIDE_PX)
    weights = _trained_yolo(start, folder, "full-size", in_open_water, imgsz=640, epochs=2, batch=2, nbs=2, rect=True)
    return _exported(weights, folder / "full-size.onnx", imgsz=640)


def _exported(weights: Path, path: Path, **arguments: Any) -> Path:
    if not path.exists():
        shutil.move(ultralytics(path.parent).YOLO(weights).export(format="onnx", **arguments), path)
    return path


def _trained_yolo(start: str | Path, folder: Path, name: str, framed: Callable[[Array], Array], **options: Any) -> Path:
    weights = folder / name / "weights" / "last.pt"
    if not weights.exists():
        data = _yolo_set(folder / f"{name}-set", framed)
        ultralytics(folder).YOLO(start).train(data=data, project=folder, name=name, **_YOLO_TRAINING | options)
    return weights


def _yolo_set(folder: Path, framed: Callable[[Array], Array]) -> Path:
    for seed in range(_FRAMES + _BATCH):
        picture, mask = map(framed, ship_picture(seed, (SIDE_PX, SIDE_PX)))
        outline = max(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
        images, labels = (folder / ("train" if seed < _FRAMES else "val") / kind for kind in ("images", "labels"))
        for below in (images, labels):
            below.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(images / f"{seed}.png"), picture)
        (labels / f"{seed}.txt").write_text(" ".join(map(str, [0, *((outline + 0.5) / mask.shape[::-1]).ravel()])))
    (folder / "data.yaml").write_text("train: train/images\nval: val/images\nnames: [ship]\n")
    return folder / "data.yaml"


def semantic_export(name: str, folder: Path) -> tuple[Any, Path]:
    """A "unet" of free size or a "segformer" of fixed size, whose scores come at a quarter of that size."""
    zoo, torch = map(importlib.import_module, ("segmentation_models_pytorch", "torch"))
    torch.manual_seed(0)
    if name == "unet":
        network = zoo.Unet("resnet18", 4, None, decoder_channels=(64, 32, 16, 16), classes=2)
    else:
        network = zoo.Segformer(
            "mit_b0", encoder_weights=None, decoder_segmentation_channels=64, classes=2, upsampling=1
        )
    path, weights = folder / f"{name}.onnx", folder / f"{name}.pt"
    if not path.exists():
        _train(network, torch)
        torch.save(network.state_dict(), weights)
        free = {"image": {2: "height", 3: "width"}} if name == "unet" else None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            example = (torch.zeros(1, 3, SIDE_PX, SIDE_PX),)
            torch.onnx.export(network.eval(), example, path, input_names=["image"], dynamic_axes=free, dynamo=False)
    network.load_state_dict(torch.load(weights))
    return network.eval(), path


def normalised(pictures: Array) -> Array:
    return np.asarray((pictures[:, None].astype(np.float32) / 255 - IMAGENET[0]) / IMAGENET[1])


def _train(network: Any, torch: Any) -> None:
    pictures, masks = map(
        np.stack, zip(*(ship_picture(seed, (SIDE_PX, SIDE_PX)) for seed in range(_FRAMES)), strict=True)
    )
    optimiser, functional = torch.optim.AdamW(network.parameters()), torch.nn.functional
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=_STEPS, pct_start=0.1)
    for batch in np.random.default_rng(0).integers(0, _FRAMES, (_STEPS, _BATCH // 2)):
        scores = functional.interpolate(
            network(torch.from_numpy(normalised(pictures[batch]))), SIDE_PX, mode="bilinear"
        )
        optimiser.zero_grad()
        functional.cross_entropy(scores, torch.from_numpy(masks[batch]).long()).backward()
        optimiser.step()
        schedule.step()
