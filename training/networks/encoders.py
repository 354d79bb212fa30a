"""Backbones with an output stride of 16: the papers' ResNets, and a trimmed MobileNetV4 for the edge."""

from itertools import starmap

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import conv_unit, enlarged

RESNET_DEPTHS = {"resnet50": (3, 4, 6, 3), "resnet101": (3, 4, 23, 3)}


class Encoder(nn.Module):
    """A stem, then four stages whose outputs have strides 4, 8, 16 and 16. Its input is centred on zero."""

    def __init__(self, size: str, inputs: int, compact: bool = False) -> None:
        super().__init__()
        parts = _edge(inputs, compact) if size == "edge" else _resnet(inputs, RESNET_DEPTHS[size])
        self.stem, stages, self.widths = parts
        self.stages = nn.ModuleList(stages)

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [self.stem(image)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


def is_pretrained(name: str) -> bool:
    """Whether a network's weight of this name has a published ImageNet value."""
    return "encoder." in name and "merge" not in name


class _Residual(nn.Module):
    def __init__(self, *units: nn.Sequential, shortcut: nn.Sequential | None = None) -> None:
        super().__init__()
        self.units = nn.Sequential(*units[:-1], units[-1][:2])
        self.shortcut = nn.Identity() if shortcut is None else shortcut[:2]
        nn.init.constant_(units[-1].get_parameter("1.weight"), 0.2)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.units(features) + self.shortcut(features))


_Parts = tuple[nn.Module, list[nn.Module], tuple[int, ...]]


class _InvertedBottleneck(nn.Module):
    """MobileNetV4's block, under its published names. `before` and `within` are depthwise kernels; 0 is none."""

    def __init__(self, inputs: int, outputs: int, before: int, within: int, expansion: int) -> None:
        super().__init__()
        inner, self.residual = inputs * expansion, inputs == outputs
        if before:
            self.dw_start = _filters(inputs, before)[:2]
        self.pw_exp = _bounded(inputs, inner, 1)
        if within:
            self.dw_mid = _filters(inner, within, stride=1 if self.residual else 2)
        self.pw_proj = conv_unit(inner, outputs, 1)[:2]

    def forward(self, features: Tensor) -> Tensor:
        changed = features
        for unit in self.children():
            changed = unit(changed)
        return features + changed if self.residual else changed


def _bounded(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    """Unbounded, a hot spot on a flat sea would stretch INT8's range until faint targets fell between its steps."""
    conv, norm, _ = conv_unit(inputs, outputs, kernel, stride, groups=groups)
    return nn.Sequential(conv, norm, nn.ReLU6(inplace=True))


class _Float32Conv(nn.Conv2d):
    """On a CPU, a strided depthwise filter's gradient takes ten times as long in bfloat16."""

    def forward(self, features: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


def _filters(channels: int, kernel: int, stride: int = 1) -> nn.Sequential:
    unit = _bounded(channels, channels, kernel, stride, groups=channels)
    if stride > 1:
        unit[0] = _Float32Conv(channels, channels, kernel, stride, kernel // 2, groups=channels, bias=False)
    # On a CPU the gradient of the 5×5 filters would double a step's time. Fixed ones serve, even random ones.
    unit[0].requires_grad_(kernel == 3)
    return unit


class _Stride32Stage(nn.Module):
    """Its blocks work at half the resolution. Their result is enlarged again and added to their input."""

    def __init__(self, blocks: nn.Module, inputs: int, inner: int, outputs: int) -> None:
        super().__init__()
        self.blocks = blocks
        self.merge_fine, self.merge_coarse = conv_unit(inputs, outputs, 1), conv_unit(inner, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(self.merge_fine(features), enlarged(self.merge_coarse(self.blocks(features)), 2))


def _edge(inputs: int, compact: bool) -> _Parts:
    """MobileNetV4-Conv-Small, with half its stem, since a frame has no colour, and without its last block.

    The `compact` one has its four costliest layers narrowed, and two more blocks left out. It has plain ReLU, which a
    CPU fuses with the convolution, and through which calibration can equalise the channels.
    """
    middle = [(64, 96, 5, 5, 3), *[(96, 96, 0, 3, 2)] * 4, (96, 96, 3, 0, 4)]
    coarse = [(96, 128, 3, 3, 6), (128, 128, 5, 5, 4), (128, 128, 0, 5, 4), (128, 128, 0, 5, 3), (128, 128, 0, 3, 4)]
    if compact:
        middle[0], middle[-1] = (64, 96, 5, 5, 2), (96, 96, 3, 0, 2)
        coarse = [(96, 128, 3, 3, 3), *coarse[1:3]]
    wide = 64 if compact else 96
    stages: list[nn.Module] = [
        nn.Sequential(_bounded(16, 32, 3, 2), _bounded(32, 32, 1)),
        nn.Sequential(_bounded(32, wide, 3, 2), _bounded(wide, 64, 1)),
        nn.Sequential(*starmap(_InvertedBottleneck, middle)),
        _Stride32Stage(nn.Sequential(*starmap(_InvertedBottleneck, coarse)), 96, 128, 64),
    ]
    stem = _bounded(inputs, 16, 3, 2)
    for unit in nn.ModuleList([stem, *stages]).modules() if compact else ():
        if isinstance(unit, nn.Sequential) and isinstance(unit[-1], nn.ReLU6):
            unit[-1] = nn.ReLU(inplace=True)
    return stem, stages, (32, 64, 96, 64)


def _resnet(inputs: int, depths: tuple[int, ...]) -> _Parts:
    stages: list[nn.Module] = []
    widths, width_in = (256, 512, 1024, 2048), 64
    for width, depth, stride, dilation in zip(widths, depths, (1, 2, 2, 1), (1, 1, 1, 2), strict=True):
        blocks = [
            _Residual(
                conv_unit(width if index else width_in, width // 4, 1),
                conv_unit(width // 4, width // 4, 3, 1 if index else stride, dilation),
                conv_unit(width // 4, width, 1),
                shortcut=None if index else conv_unit(width_in, width, 1, stride),
            )
            for index in range(depth)
        ]
        stages.append(nn.Sequential(*blocks))
        width_in = width
    return nn.Sequential(conv_unit(inputs, 64, 7, 2), nn.MaxPool2d(3, 2, 1)), stages, widths
