"""Residual encoders with an output stride of 16: the papers' ResNets, and one sized for the edge."""

from torch import Tensor, nn
from torch.nn import functional

from .blocks import conv_unit, enlarged

RESNET_DEPTHS = {"resnet50": (3, 4, 6, 3), "resnet101": (3, 4, 23, 3)}


class Encoder(nn.Module):
    """A stem, then four stages whose outputs have strides 4, 8, 16 and 16. Its input is centred on zero."""

    def __init__(self, size: str, inputs: int) -> None:
        super().__init__()
        self.stem, stages, self.widths = _edge(inputs) if size == "edge" else _resnet(inputs, RESNET_DEPTHS[size])
        self.stages = nn.ModuleList(stages)

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [self.stem(image)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


class _Residual(nn.Module):
    def __init__(self, *units: nn.Sequential, shortcut: nn.Sequential | None = None) -> None:
        super().__init__()
        self.units = nn.Sequential(*units[:-1], units[-1][:2])
        self.shortcut = nn.Identity() if shortcut is None else shortcut[:2]
        nn.init.constant_(units[-1].get_parameter("1.weight"), 0.2)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.units(features) + self.shortcut(features))


_Parts = tuple[nn.Module, list[nn.Module], tuple[int, ...]]


def _block(width: int) -> nn.Module:
    return _Residual(conv_unit(width, width), conv_unit(width, width))


class _CoarseDetour(nn.Module):
    """Works at half the resolution and comes back: a wide view and many weights for few multiplications."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.coarse = nn.Sequential(
            conv_unit(width, inner, stride=2), _block(inner), _block(inner), conv_unit(inner, width, 1)
        )
        self.blend = conv_unit(width, width)

    def forward(self, features: Tensor) -> Tensor:
        blended: Tensor = self.blend(features + enlarged(self.coarse(features), 2))
        return blended


def _edge(inputs: int) -> _Parts:
    """Plain convolutions, which TensorRT fuses and INT8 hardly harms."""
    stem = nn.Sequential(nn.Conv2d(inputs, 16, 4, 2, 1, bias=False), nn.BatchNorm2d(16), nn.ReLU(inplace=True))
    stages: list[nn.Module] = [
        conv_unit(16, 32, stride=2),
        nn.Sequential(conv_unit(32, 48, stride=2), _block(48)),
        nn.Sequential(conv_unit(48, 64, stride=2), _block(64)),
        _CoarseDetour(64, 96),
    ]
    return stem, stages, (32, 48, 64, 64)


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
