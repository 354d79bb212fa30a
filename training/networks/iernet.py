"""IERNet, from "Research on Abnormal Ship Brightness Temperature Detection Based on Infrared Image
Edge-Enhanced Segmentation Network". Without its edge branch it is DeepLabV3+."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import Aspp, Classifier, bottleneck, conv_unit, enlarged, local_contrast, polarity, pooled, separable
from .encoders import Encoder

_HOT_LEVEL = 0.7  # of the prepared image, which is the same for 8-bit and radiometric sources
_RANGE_SIGMA = 0.05
_FAINT_EDGE = 0.05


def bilateral(image: Tensor) -> Tensor:
    """A 3×3 bilateral filter, written as convolutions so that it runs inside the engine."""
    to_neighbours = torch.eye(9, device=image.device).view(9, 1, 3, 3)
    steps = functional.conv2d(functional.pad(image, (1, 1, 1, 1), mode="replicate"), to_neighbours) - image
    nearness = torch.tensor([1.0, 2, 1, 2, 4, 2, 1, 2, 1], device=image.device).view(1, 9, 1, 1)
    weights = nearness * torch.exp(steps * steps * (-0.5 / _RANGE_SIGMA**2))
    return image + (weights * steps).sum(1, keepdim=True) / weights.sum(1, keepdim=True)


def pseudo_colour(image: Tensor) -> Tensor:
    """Grey, turning red where it is hot. The threshold is soft, so that lowering precision flips no pixel."""
    hot = torch.sigmoid(30 * (image - _HOT_LEVEL))
    grey = image * (1 - hot)
    return torch.cat([grey + hot, grey, grey], 1)


def sobel(image: Tensor) -> Tensor:
    """The gradient's size in -2..2, compressed so that a faint edge counts nearly as much as a strong one."""
    across = torch.tensor([[1.0, 0, -1], [2, 0, -2], [1, 0, -1]], device=image.device) / 4
    padded = functional.pad(image, (1, 1, 1, 1), mode="replicate")
    size = functional.conv2d(padded, torch.stack([across, across.T])[:, None]).abs().sum(1, keepdim=True)
    return 2 - 4 * _FAINT_EDGE / (size + _FAINT_EDGE)


class Cbam(nn.Module):
    """Channel attention, then spatial attention (equations 1 and 2)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = bottleneck(channels, channels)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        peaks = features.amax((2, 3), keepdim=True)
        features = features * torch.sigmoid(self.channel(pooled(features)) + self.channel(peaks))
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * torch.sigmoid(self.spatial(summary))


class FusionUnit(nn.Module):
    """Edge features gate the main encoder's (figure 5). The gate is enlarged again, so no detail is pooled away."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(16, channels // 8)
        self.gate = nn.Sequential(
            conv_unit(2 * channels, hidden), conv_unit(hidden, hidden), nn.Conv2d(hidden, channels, 1)
        )

    def forward(self, main: Tensor, edges: Tensor) -> Tensor:
        gate = self.gate(torch.cat([functional.max_pool2d(edges, 2), functional.avg_pool2d(main, 2)], 1))
        # The factor 2 makes a gate that starts at one half pass the features unchanged.
        return main * enlarged(2 * gate.sigmoid(), 2)


class IerNet(nn.Module):
    PARTS = ("polarity", "bilateral", "edges", "pseudo-colour", "sobel", "cbam", "fusion", "aspp", "separable")

    def __init__(self, classes: int, size: str, without: Collection[str]) -> None:
        super().__init__()
        self.without = without
        width = 32 if size == "edge" else 256
        self.encoder = Encoder(size, 1)
        widths, skip = self.encoder.widths, min(48, width // 2)
        if "edges" not in without:
            colours = 1 if "pseudo-colour" in without else 3
            self.edge_encoder = Encoder(size, colours + ("sobel" not in without))
            del self.edge_encoder.stages[3]
            self.attention = nn.ModuleList(nn.Identity() if "cbam" in without else Cbam(w) for w in widths[:3])
            self.fusions = None if "fusion" in without else nn.ModuleList(FusionUnit(w) for w in widths[:3])
        self.context = conv_unit(widths[3], width, 1) if "aspp" in without else Aspp(widths[3], width)
        self.skips = nn.ModuleList(conv_unit(widths[0], skip, 1) for _ in range(1 if "edges" in without else 2))
        blend = conv_unit if "separable" in without else separable
        self.decoder = nn.Sequential(blend(width + skip * len(self.skips), width), blend(width, width))
        self.classifier = Classifier(width, classes)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        if "polarity" not in self.without:  # red can only mark what is hot in a white-hot picture
            image = 0.5 + (image - 0.5) * polarity(local_contrast(2 * image - 1), self.training)
        if "bilateral" not in self.without:
            image = bilateral(image)
        edges = [] if "edges" in self.without else self._edge_features(image)
        features, stages = self.encoder.stem(2 * image - 1), []
        for index, stage in enumerate(self.encoder.stages):
            features = stage(features)
            if index < len(edges):
                features = (
                    features + edges[index] if self.fusions is None else self.fusions[index](features, edges[index])
                )
            stages.append(features)
        details = [skip(fine) for skip, fine in zip(self.skips, [stages[0], *edges[:1]], strict=True)]
        decoded = self.decoder(torch.cat([enlarged(self.context(features), 4), *details], 1))
        return (self.classifier(decoded),)

    def _edge_features(self, image: Tensor) -> list[Tensor]:
        picture = 2 * (image if "pseudo-colour" in self.without else pseudo_colour(image)) - 1
        if "sobel" not in self.without:
            picture = torch.cat([picture, sobel(image)], 1)
        features = [self.edge_encoder.stem(picture)]
        for stage, attention in zip(self.edge_encoder.stages, self.attention, strict=True):
            features.append(attention(stage(features[-1])))
        return features[1:]
