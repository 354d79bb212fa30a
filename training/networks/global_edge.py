"""The semantic branch of "Bidirectional Global-Edge Refinement Network for Aerial Infrared Segmentation"."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import (
    Classifier,
    bottleneck,
    coarse_contrast,
    conv_unit,
    depthwise,
    enlarged,
    local_contrast,
    polarity,
    pooled,
    separable,
)
from .encoders import Encoder

_DILATIONS = (2, 4, 8, 16)


class Dgap(nn.Module):
    """Dynamic gated atrous pyramid (equations 1 to 3)."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.weigh = bottleneck(inputs, len(_DILATIONS))
        self.atrous = nn.ModuleList(nn.Conv2d(inputs, width, 3, padding=d, dilation=d) for d in _DILATIONS)
        self.gates = nn.ModuleList(nn.Sequential(depthwise(inputs), nn.Conv2d(inputs, width, 1)) for _ in _DILATIONS)
        self.votes = nn.ModuleList(bottleneck(width, 1) for _ in _DILATIONS)
        self.norm = nn.LayerNorm(width, eps=1e-3)

    def forward(self, features: Tensor) -> Tensor:
        weights = self.weigh(pooled(features)).softmax(1).split(1, 1)
        responses = [
            weight * atrous(features) * gate(features).sigmoid()
            for weight, atrous, gate in zip(weights, self.atrous, self.gates, strict=True)
        ]
        votes = torch.cat([vote(pooled(response)) for vote, response in zip(self.votes, responses, strict=True)], 1)
        fused, *rest = (
            share * self.norm(response.permute(0, 2, 3, 1))
            for share, response in zip(votes.softmax(1).split(1, 1), responses, strict=True)
        )
        context: Tensor = sum(rest, fused)
        return context.permute(0, 3, 1, 2)


class Cfc(nn.Module):
    """Cross-stage feature calibration (equations 4 to 6). Not `calibrated`, it is a plain skip connection."""

    def __init__(self, shallow: int, deep: int, calibrated: bool) -> None:
        super().__init__()
        self.calibrated = calibrated
        self.project = nn.Conv2d(shallow, deep, 1)
        if calibrated:
            self.channel_attention = bottleneck(shallow + deep, shallow)
            self.spatial_attention = nn.Conv2d(shallow, 1, 1)
            self.balance = nn.Conv2d(shallow + deep, 1, 1)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        if not self.calibrated:
            return torch.add(enlarged(deep, 2), self.project(shallow))
        # Pooling commutes with concatenation and channel weights, and γ with the projection,
        # so the large maps are touched as seldom as possible.
        deep_summary = pooled(deep)
        channels = self.channel_attention(torch.cat([pooled(shallow), deep_summary], 1)).sigmoid()
        attended = shallow * self.spatial_attention(shallow).sigmoid()
        gamma = self.balance(torch.cat([deep_summary, pooled(attended) * channels], 1)).sigmoid()
        # The factor 8 undoes three sigmoids that start at one half.
        return torch.add(enlarged(deep, 2), self.project(attended * (8 * gamma * channels)))


class GlobalEdge(nn.Module):
    """The `compact` form takes local contrast and DGAP at half their usual size, and has CFC at stride 8 only."""

    PARTS = ("contrast", "dgap", "cfc", "stride4")

    def __init__(
        self, classes: int, size: str, without: Collection[str], compact: bool = False, scene_map: bool = False
    ) -> None:
        super().__init__()
        width = 32 if size == "edge" else 256
        self.compact, self.contrast = compact, "contrast" not in without
        self.encoder = Encoder(size, 1 + self.contrast, compact)
        fine, middle, _, deep = self.encoder.widths
        self.context = None if "dgap" in without else Dgap(deep, width)
        self.direct = conv_unit(deep, width, 1)
        skips = [(middle, True), (fine, not compact)][: 1 if "stride4" in without else 2]
        self.calibrations = nn.ModuleList(Cfc(shallow, width, cfc and "cfc" not in without) for shallow, cfc in skips)
        self.blends = nn.ModuleList(blend(width, width) for blend in (conv_unit, separable)[: len(skips)])
        self.classifier = Classifier(width, classes, stride=16 >> len(skips))
        # Smooth water and a smooth field look alike from near by. The rest of the picture tells them apart.
        self.whole_image = bottleneck(deep, width) if scene_map else None
        self.scene = nn.Conv2d(width, 3, 1) if scene_map else None

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        fine, middle, _, deep = self.encoder(self._front_end(image))
        features = self.direct(deep)
        if self.context is not None:
            context = enlarged(self.context(functional.avg_pool2d(deep, 2)), 2) if self.compact else self.context(deep)
            features = features + context
        if self.whole_image is not None:
            features = features + self.whole_image(pooled(deep))
        decoded = []
        for calibration, blend, shallow in zip(self.calibrations, self.blends, (middle, fine), strict=False):
            decoded.append(features := blend(calibration(shallow, features)))
        logits = self.classifier(features)
        return (logits,) if self.scene is None else (logits, self.scene(decoded[0]))

    def _front_end(self, image: Tensor) -> Tensor:
        """The picture in -1..1 and its local contrast, both turned so that what stands out is bright."""
        if not self.contrast:
            return 2 * image - 1
        if not self.compact:
            contrast = local_contrast(image := 2 * image - 1)
            return torch.cat([image, contrast], 1) * polarity(contrast, self.training)
        contrast = coarse_contrast(functional.avg_pool2d(image, 2))
        # Only the finest part decides, or a dark gap between clouds would outvote the aircraft in it.
        sign = polarity(contrast - enlarged(functional.avg_pool2d(contrast, 4), 4), self.training)
        return torch.cat([(image - 0.5) * (2 * sign), functional.interpolate(contrast * sign, scale_factor=2)], 1)
