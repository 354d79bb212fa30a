"""The weights that a run starts from: a checkpoint, ImageNet, or none."""

import re
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..engines.errors import InputError, ThermwatchError
from .checkpoint import BUNDLED_WEIGHTS, load_network
from .networks import Design

_IMAGENET = {"resnet50": "timm/resnet50.a1_in1k", "resnet101": "timm/resnet101.a1_in1k"}


def choose_start(asked: str | None, design: Design) -> str:
    """By default the bundled model, if it is the same network."""
    fits = (design.network, design.size) == ("global-edge", "edge")
    return asked or ("bundled" if fits else "scratch")


def set_start(network: nn.Module, design: Design, start: str) -> None:
    if start == "imagenet":
        _from_imagenet(network, design)
    elif start != "scratch":
        _from_checkpoint(network, design, BUNDLED_WEIGHTS if start == "bundled" else Path(start))


def _from_checkpoint(network: nn.Module, design: Design, path: Path) -> None:
    """Classes are matched by name, and a new one starts from the mean of the old targets.

    Where a part has been switched on or off since, the layers that no longer fit start afresh.
    """
    old, trained = load_network(path)
    if (old.network, old.size) != (design.network, design.size):
        raise InputError(f"{path} holds another network ({old.network}, {old.size}). Use --weights scratch.")
    tensors = trained.state_dict()
    for name in ("classifier.conv.weight", "classifier.conv.bias"):
        rows = tensors[name].unflatten(0, (len(old.classes), -1))
        tensors[name] = torch.cat(
            [rows[old.classes.index(kind)] if kind in old.classes else rows[1:].mean(0) for kind in design.classes]
        )
    for name, weight in network.state_dict().items():
        if name in tensors and tensors[name].shape == weight.shape:
            weight.copy_(tensors[name])


def _from_imagenet(network: nn.Module, design: Design) -> None:
    from huggingface_hub import hf_hub_download

    if design.size not in _IMAGENET:
        raise InputError("ImageNet weights exist for --size resnet50 and resnet101 only.")
    try:
        published = load_file(hf_hub_download(_IMAGENET[design.size], "model.safetensors"))
    except Exception as error:  # the hub's errors share no base class
        raise ThermwatchError(f"{_IMAGENET[design.size]} could not be fetched from huggingface.co: {error}") from error
    for name, weight in network.state_dict().items():
        if inner := re.fullmatch(r"(?:edge_)?encoder\.(.*)", name):
            weight.copy_(_fitted(published[_published_name(inner[1])], weight))


def _published_name(name: str) -> str:
    name = re.sub(r"^stem\.0\.", "units.0.", name)
    name = re.sub(r"units\.(\d)\.([01])", lambda m: f"{('conv', 'bn')[int(m[2])]}{int(m[1]) + 1}", name)
    return re.sub(r"^stages\.(\d)", lambda m: f"layer{int(m[1]) + 1}", name).replace("shortcut", "downsample")


def _fitted(published: Tensor, weight: Tensor) -> Tensor:
    """The stem's three colours are summed and shared among our input channels."""
    return published if published.shape == weight.shape else published.sum(1, keepdim=True) / weight.shape[1]
