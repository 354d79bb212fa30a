"""What a training run is asked to do. Imports no torch, so that the command's help is instant."""

from typing import Literal

import msgspec

Network = Literal["global-edge", "iernet", "deeplabv3+"]
Size = Literal["edge", "resnet50", "resnet101"]
LossName = Literal["ce-dice", "edge-dice", "ce", "focal"]


class TrainingSettings(msgspec.Struct, frozen=True, kw_only=True):
    network: Network = "global-edge"
    size: Size = "edge"
    without: tuple[str, ...] = ()
    start: str | None = None  # "scratch", "imagenet" or a checkpoint; by default the bundled model, where it fits
    steps: int = 1200
    loss: LossName | None = None  # by default that of the network's paper
    simulated: float = 0.0  # the share of samples that come from the simulator
    backdrops: str | None = None  # a folder of real pictures for the simulator to put its targets into
    shares: tuple[tuple[str, float], ...] = ()  # subfolders, each with its share of the labelled samples
    learning_rate: float | None = None  # the peak; by default one that suits the start
    batch: int = 1  # times the usual number of crops in a step
    bf16: bool = False  # on a CPU; a GPU always uses it
    hull_classes: tuple[str, ...] | None = None
    hold_out: tuple[str, ...] = ()
    seed: int = 0
