"""Pieces that both networks use."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def depthwise(channels: int) -> nn.Conv2d:
    """Followed by a 1×1 convolution, this is a depthwise-separable one."""
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)


def bottleneck(inputs: int, outputs: int) -> nn.Sequential:
    """A small perceptron for pooled features."""
    hidden = max(8, inputs // 4)
    return nn.Sequential(nn.Conv2d(inputs, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, outputs, 1))


def pooled(features: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(features, 1)


def enlarged(features: Tensor, factor: int) -> Tensor:
    return functional.interpolate(features, scale_factor=factor, mode="bilinear")


class Sobel(nn.Module):
    """Each channel's horizontal and vertical gradient; a unit step gives 1."""

    kernel: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        across = torch.tensor([[1.0, 0, -1], [2, 0, -2], [1, 0, -1]]) / 4
        self.register_buffer("kernel", torch.stack([across, -across.T]).repeat(channels, 1, 1)[:, None], False)

    def forward(self, image: Tensor) -> Tensor:
        padded = functional.pad(image, (1, 1, 1, 1), mode="replicate")
        return functional.conv2d(padded, self.kernel, groups=len(self.kernel) // 2)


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
