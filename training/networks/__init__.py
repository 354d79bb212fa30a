"""The segmentation networks. Each maps a prepared image (N, 1, H, W) to logits (N, classes, H, W)."""

import msgspec
from torch import nn

from ...common.errors import InputError
from ...engines.model_info import ModelInfo
from ..settings import Network, Size, TrainingSettings
from .global_edge import GlobalEdge
from .iernet import IerNet


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed to build a network again."""

    network: Network = "global-edge"
    size: Size = "edge"
    without: tuple[str, ...] = ()
    classes: tuple[str, ...]
    hull_classes: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: TrainingSettings, classes: tuple[str, ...]) -> "Design":
        if len(classes) < 2:
            raise InputError("The labels hold no target. Outline at least one.")
        hulls = settings.hull_classes
        if hulls is None:
            hulls = tuple(name for name in classes if name in ("ship", "boat", "vessel"))
        if unknown := set(hulls) - set(classes):
            raise InputError(f"The hull class '{unknown.pop()}' is not among the classes: {', '.join(classes)}.")
        parts = tuple(part for part in settings.without if part != "feedback")
        return cls(network=settings.network, size=settings.size, without=parts, classes=classes, hull_classes=hulls)

    def build(self) -> nn.Module:
        kind = GlobalEdge if self.network == "global-edge" else IerNet
        for part in self.without:
            if part not in kind.PARTS:
                raise InputError(f"{self.network} has no part '{part}'. Its parts are: {', '.join(kind.PARTS)}.")
        plain = ("polarity", "bilateral", "edges", "separable") if self.network == "deeplabv3+" else ()
        return kind(len(self.classes), self.size, self.without + plain)

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(classes=self.classes, hull_classes=self.hull_classes, output="logits")
