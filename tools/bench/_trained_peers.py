"""Other people's networks, trained by their own frameworks just long enough to find simulated ships."""

import importlib
import os
import shutil
import warnings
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
_FRAMES, _BATCH, _EPOCHS, _STEPS = 256, 8, 10, 160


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


def yolo_export(name: str, folder: Path, side_px: int = SIDE_PX) -> Path:
    network, arguments = YOLOS[name]
    path, weights = folder / f"{name}-{side_px}.onnx", folder / network / "weights" / "last.pt"
    if not weights.exists():
        ultralytics(folder).YOLO(f"{network}.yaml").train(
            **dict(data=_yolo_set(folder), project=folder, name=network, exist_ok=True, imgsz=SIDE_PX, epochs=_EPOCHS),  # noqa: C408
            **dict(batch=_BATCH, nbs=_BATCH, optimizer="AdamW", lr0=0.003, warmup_epochs=0, mosaic=0, scale=0.3),  # noqa: C408
            **dict(device="cpu", workers=0, amp=False, val=False, plots=False, pretrained=False),  # noqa: C408
        )
    if not path.exists():
        shutil.move(ultralytics(folder).YOLO(weights).export(format="onnx", imgsz=side_px, **arguments), path)
    return path


def _yolo_set(folder: Path) -> Path:
    for seed in range(_FRAMES + _BATCH):
        picture, mask = ship_picture(seed, (SIDE_PX, SIDE_PX))
        outline = max(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
        images, labels = (
            folder / "set" / ("train" if seed < _FRAMES else "val") / kind for kind in ("images", "labels")
        )
        for below in (images, labels):
            below.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(images / f"{seed}.png"), picture)
        (labels / f"{seed}.txt").write_text(" ".join(map(str, [0, *(outline.ravel() + 0.5) / SIDE_PX])))
    (folder / "set" / "data.yaml").write_text("train: train/images\nval: val/images\nnames: [ship]\n")
    return folder / "set" / "data.yaml"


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
