"""The segmentation networks. Each maps a prepared image (N, 1, H, W) to logits (N, classes, H, W)."""

from typing import Literal

import msgspec
from torch import nn

from ...engines.errors import InputError
from ...engines.model_info import ModelInfo
from .global_edge import GlobalEdge
from .iernet import IerNet


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed to build a network again."""

    network: Literal["global-edge", "iernet", "deeplabv3+"] = "global-edge"
    size: Literal["edge", "resnet50", "resnet101"] = "edge"
    without: tuple[str, ...] = ()
    classes: tuple[str, ...]
    hull_classes: tuple[str, ...] = ()

    def build(self) -> nn.Module:
        kind = GlobalEdge if self.network == "global-edge" else IerNet
        for part in self.without:
            if part not in kind.PARTS:
                raise InputError(f"{self.network} has no part '{part}'. Its parts are: {', '.join(kind.PARTS)}.")
        plain = ("bilateral", "edges", "separable") if self.network == "deeplabv3+" else ()
        return kind(len(self.classes), self.size, self.without + plain)

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(classes=self.classes, hull_classes=self.hull_classes, output="logits")
