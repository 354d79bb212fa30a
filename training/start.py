"""The weights that a run starts from: a checkpoint, ImageNet, or none."""

import re
from pathlib import Path

import msgspec
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..common.errors import InputError, ThermwatchError
from .checkpoint import BUNDLED_WEIGHTS, load_network, read_checkpoint
from .networks import Design
from .networks.encoders import is_pretrained

_IMAGENET = {
    "edge": "timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.a1_in1k",
}
_SPREADS_UNDER_CEILING = 8
_PICTURE_GAIN = 3.0  # a prepared frame varies about a third as much as a normalised photograph


def choose_start(asked: str | None, design: Design) -> str:
    """By default the bundled model, if it is the same network."""
    fits = (design.network, design.size) == ("global-edge", "edge")
    return asked or ("bundled" if fits else "scratch")


def fitted_to_start(design: Design, asked: str | None) -> Design:
    """Narrowing a full-form checkpoint takes a long run to mend, so it is done only to learn a scene map."""
    start = choose_start(asked, design)
    if design.compact and not design.scene_map and start not in ("scratch", "imagenet"):
        return msgspec.structs.replace(design, compact=read_checkpoint(_path_of(start))[0].design.compact)
    return design


def scene_teacher(start: str) -> nn.Module | None:
    """The network that a run starts from, if it has a scene map."""
    if start in ("scratch", "imagenet"):
        return None
    design, network = load_network(_path_of(start))
    return network.requires_grad_(False) if design.scene_map else None


def _path_of(start: str) -> Path:
    return BUNDLED_WEIGHTS if start == "bundled" else Path(start)


def set_start(network: nn.Module, design: Design, start: str) -> None:
    if start == "imagenet":
        whole = msgspec.structs.replace(design, compact=False).build()
        _from_imagenet(whole, design)
        _copy_what_fits({name: start for name, start in whole.state_dict().items() if is_pretrained(name)}, network)
    elif start != "scratch":
        _from_checkpoint(network, design, _path_of(start))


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
    _copy_what_fits(tensors, network)


def _copy_what_fits(tensors: dict[str, Tensor], network: nn.Module) -> None:
    weights = network.state_dict()
    for reader, weight in weights.items():
        if reader.endswith(("pw_proj.0.weight", "stages.1.1.0.weight")) and reader in tensors:
            _narrow(tensors, reader, weight.shape[1])
    for name, weight in weights.items():
        if name in tensors and tensors[name].shape == weight.shape:
            weight.copy_(tensors[name])


def _narrow(tensors: dict[str, Tensor], reader: str, width: int) -> None:
    """Of the channels inside a block, keep those that its last convolution, `reader`, hears most of."""
    block, last = reader.rsplit(".", 3)[:2]
    inner = [name for name, tensor in tensors.items() if name.startswith(f"{block}.") and tensor.ndim]
    inner = [name for name in inner if not name.startswith((f"{block}.{last}.", f"{block}.dw_start."))]
    norm = [name for name in inner if name.endswith(".1.weight")][-1]
    gain, shift = tensors[norm].abs(), tensors[norm.replace("weight", "bias")]
    heard = tensors[reader].flatten(1).norm(dim=0) * gain * torch.sigmoid(1.7 * shift / (gain + 1e-6))
    kept = heard.topk(min(width, len(heard))).indices.sort().values
    tensors |= {name: tensors[name][kept] for name in inner} | {reader: tensors[reader][:, kept]}


def _from_imagenet(network: nn.Module, design: Design) -> None:
    from huggingface_hub import hf_hub_download

    try:
        published = load_file(hf_hub_download(_IMAGENET[design.size], "model.safetensors"))
    except Exception as error:  # the hub's errors share no base class
        raise ThermwatchError(f"{_IMAGENET[design.size]} could not be fetched from huggingface.co: {error}") from error
    _for_grey(published, narrow=design.size == "edge")
    rename = _mobilenet_name if design.size == "edge" else _resnet_name
    for name, weight in network.state_dict().items():
        if is_pretrained(name):
            start = published[rename(name.split("encoder.", 1)[1])]
            weight.copy_(start if start.shape == weight.shape else _first_input_only(start, weight.shape[1]))
    _fit_under_ceilings(network)


def _mobilenet_name(name: str) -> str:
    name = name.replace("stem.0", "conv_stem").replace("stem.1", "bn1").replace(".blocks", "")
    name = re.sub(r"([a-z])\.([01])\.(\w+)$", lambda m: f"{m[1]}.{('conv', 'bn')[int(m[2])]}.{m[3]}", name)
    name = re.sub(r"(\d)\.([01])\.(\w+)$", lambda m: f"{m[1]}.{('conv', 'bn1')[int(m[2])]}.{m[3]}", name)
    return name.replace("stages", "blocks")


def _resnet_name(name: str) -> str:
    name = re.sub(r"^stem\.0\.", "units.0.", name)
    name = re.sub(r"units\.(\d)\.([01])", lambda m: f"{('conv', 'bn')[int(m[2])]}{int(m[1]) + 1}", name)
    return re.sub(r"^stages\.(\d)", lambda m: f"layer{int(m[1]) + 1}", name).replace("shortcut", "downsample")


def _for_grey(published: dict[str, Tensor], narrow: bool) -> None:
    """Sum the stem's three colours. A `narrow` stem keeps the half of its filters that respond most to grey."""
    stem = "conv_stem.weight" if narrow else "conv1.weight"
    published[stem] = published[stem].sum(1, keepdim=True) * _PICTURE_GAIN
    if narrow:
        gains = published["bn1.weight"].abs() / published["bn1.running_var"].sqrt()
        kept = (published[stem].flatten(1).norm(dim=1) * gains).topk(len(gains) // 2).indices
        for name in (stem, "bn1.weight", "bn1.bias", "bn1.running_mean", "bn1.running_var"):
            published[name] = published[name][kept]
        published["blocks.0.0.conv.weight"] = published["blocks.0.0.conv.weight"][:, kept]


def _first_input_only(stem: Tensor, inputs: int) -> Tensor:
    """The first input is the picture. The others, such as local contrast, start unheard."""
    return functional.pad(stem, (0, 0, 0, 0, 0, inputs - 1))


@torch.no_grad()
def _fit_under_ceilings(network: nn.Module) -> None:
    """The published network has no ReLU6. Scale each channel to fit under it, and undo that in the next convolution."""
    layers = [layer for layer in network.modules() if not list(layer.children())]
    for norm, ceiling, conv in zip(layers, layers[1:], layers[2:], strict=False):
        if isinstance(norm, nn.BatchNorm2d) and isinstance(ceiling, nn.ReLU6) and isinstance(conv, nn.Conv2d):
            excess = ((norm.bias + _SPREADS_UNDER_CEILING * norm.weight.abs()) / 6).clamp(min=0.5)
            norm.weight.div_(excess)
            norm.bias.div_(excess)
            conv.weight.mul_(excess.view(conv.groups, -1, 1, 1))
