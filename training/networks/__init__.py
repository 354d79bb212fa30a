"""The segmentation networks.

Each maps a prepared image (N, 1, H, W) to a tuple: the logits (N, classes, H, W) and, if it has a scene map, the
logits of water, sky and land at an eighth of the size.
"""

import msgspec
from torch import nn

from ...common.errors import InputError
from ...engines.classes import ClassSettings
from ...engines.model_info import ModelInfo
from ..settings import Network, Size, TrainingSettings
from .global_edge import GlobalEdge
from .iernet import IerNet

# Set on the validation footage.
_WITH_SCENE_MAP = {"aircraft": ClassSettings(min_pixels=4), "person": ClassSettings(min_score=0.9)}


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed to build a network again."""

    network: Network = "global-edge"
    size: Size = "edge"
    without: tuple[str, ...] = ()
    classes: tuple[str, ...]
    hull_classes: tuple[str, ...] = ()
    compact: bool = False  # the faster form of the edge-size global-edge network
    scene_map: bool = False

    @classmethod
    def of(cls, settings: TrainingSettings, classes: tuple[str, ...], scene_map: bool = False) -> "Design":
        if len(classes) < 2:
            raise InputError("The labels hold no target. Outline at least one.")
        hulls = settings.hull_classes
        if hulls is None:
            hulls = tuple(name for name in classes if name in ("ship", "boat", "vessel"))
        if unknown := set(hulls) - set(classes):
            raise InputError(f"The hull class '{unknown.pop()}' is not among the classes: {', '.join(classes)}.")
        parts = tuple(part for part in settings.without if part != "feedback")
        global_edge = settings.network == "global-edge"
        return cls(
            network=settings.network,
            size=settings.size,
            without=parts,
            classes=classes,
            hull_classes=hulls,
            compact=global_edge and settings.size == "edge",
            scene_map=global_edge and scene_map,
        )

    def build(self) -> nn.Module:
        kind = GlobalEdge if self.network == "global-edge" else IerNet
        for part in self.without:
            if part not in kind.PARTS:
                raise InputError(f"{self.network} has no part '{part}'. Its parts are: {', '.join(kind.PARTS)}.")
        if self.network == "global-edge":
            return GlobalEdge(len(self.classes), self.size, self.without, self.compact, self.scene_map)
        plain = ("polarity", "bilateral", "edges", "separable") if self.network == "deeplabv3+" else ()
        return IerNet(len(self.classes), self.size, self.without + plain)

    @property
    def info(self) -> ModelInfo:
        info = ModelInfo(classes=self.classes, hull_classes=self.hull_classes, output="logits")
        rows = {name: row for name, row in _WITH_SCENE_MAP.items() if name in self.classes}
        return msgspec.structs.replace(info, class_settings=rows) if self.scene_map else info
