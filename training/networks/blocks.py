"""Pieces that both networks use."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_POLARITY_DOUBT = 0.35


def conv_unit(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1, groups: int = 1
) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def depthwise(channels: int) -> nn.Conv2d:
    """Followed by a 1×1 convolution, this is a depthwise-separable one."""
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)


def separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(depthwise(inputs), conv_unit(inputs, outputs, 1))


def bottleneck(inputs: int, outputs: int) -> nn.Sequential:
    """A small perceptron for pooled features."""
    hidden = max(8, inputs // 4)
    return nn.Sequential(nn.Conv2d(inputs, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, outputs, 1))


def pooled(features: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(features, 1)


def enlarged(features: Tensor, factor: int) -> Tensor:
    return functional.interpolate(features, scale_factor=factor, mode="bilinear")


def local_contrast(image: Tensor) -> Tensor:
    """Local statistical mapping: each pixel against the mean and spread of the 40×40 patch around it."""

    def patch_mean(values: Tensor) -> Tensor:
        cells = functional.pad(functional.avg_pool2d(values, 8), (2, 2, 2, 2), mode="replicate")
        return functional.avg_pool2d(cells, 5, 1)

    def spread(cells: Tensor) -> Tensor:
        """The last doubling repeats pixels, which these smooth fields allow and which costs far less."""
        return functional.interpolate(enlarged(cells, 4), scale_factor=2)

    detail = image - spread(patch_mean(image))
    # The absolute deviation, because a variance this small underflows in FP16.
    return detail * spread(0.15 / (patch_mean(detail.abs()) + 0.02))


def coarse_contrast(half: Tensor) -> Tensor:
    """`local_contrast` of an image that has been halved, over the same patches, for a quarter of the work."""

    def patch_mean(values: Tensor) -> Tensor:
        return functional.avg_pool2d(functional.avg_pool2d(values, 4), 5, 1, 2, count_include_pad=False)

    detail = half - enlarged(patch_mean(half), 4)
    return detail * enlarged(0.15 / (patch_mean(detail.abs()) + 0.01), 4)


def polarity(contrast: Tensor, training: bool) -> Tensor:
    """The sign that makes what stands out most bright. White-hot and black-hot then look exactly alike.

    A black border or a dark window can turn it, more often in real frames than in ours, so training turns close calls.
    """
    cubes = contrast * contrast * contrast
    skew = pooled(cubes)
    if training:
        skew = skew + _POLARITY_DOUBT * torch.randn_like(skew) * pooled(cubes.abs())
    return skew.sign()


class Aspp(nn.Module):
    """Atrous spatial pyramid pooling, as in DeepLabV3+."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [conv_unit(inputs, width, 1), *(conv_unit(inputs, width, dilation=rate) for rate in (6, 12, 18))]
        )
        self.merge = nn.Sequential(nn.Conv2d(4 * width, width, 1, bias=False), nn.BatchNorm2d(width))
        # Adding the image-level branch after the merge equals concatenating it before, with no resize.
        self.whole_image = bottleneck(inputs, width)

    def forward(self, features: Tensor) -> Tensor:
        merged = self.merge(torch.cat([branch(features) for branch in self.branches], 1))
        return functional.relu(merged + self.whole_image(pooled(features)))


class Classifier(nn.Module):
    """Features at `stride` -> logits at full size. From stride 4, each cell predicts 2×2 places, for tiny targets."""

    def __init__(self, inputs: int, classes: int, stride: int = 4) -> None:
        super().__init__()
        self.places = 2 if stride == 4 else 1
        self.factor = stride // self.places
        self.conv = nn.Conv2d(inputs, classes * self.places**2, 1)
        background_first = torch.tensor([4.0] + [0.0] * (classes - 1))
        self.conv.bias = nn.Parameter(background_first.repeat_interleave(self.places**2))

    def forward(self, features: Tensor) -> Tensor:
        return enlarged(functional.pixel_shuffle(self.conv(features), self.places).contiguous(), self.factor)
