"""What a model file says about itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ..common.errors import InputError
from .classes import VESSEL, ClassSettings, TargetClass

BUNDLED_MODEL = Path(__file__).parent / "bundled" / "model.onnx"
METADATA_KEY = "thermwatch"
MAX_CLASSES = 255  # a mask is one byte a pixel, and 255 means "ignore"


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """Stored as JSON in the ONNX metadata.

    The graph takes a prepared image, float32 (1, 1, H, W), and gives (1, classes, H, W). Class 0 is the background.
    """

    version: Literal[1] = 1
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=2, max_length=MAX_CLASSES)]
    hull_classes: tuple[str, ...] = ()
    scaling: Literal["unit"] = "unit"  # 0..1, as runtime.preparation makes it; anything more is in the graph
    output: Literal["logits", "probabilities"]
    size_multiple: Annotated[int, msgspec.Meta(ge=1, le=256)] = 32  # H and W are padded up to a multiple of this
    size_wh: tuple[int, int] | None = None  # the one padded size that an engine or a fixed-size export takes
    class_settings: dict[str, ClassSettings] | msgspec.UnsetType = msgspec.UNSET

    def class_table(self, overrides: Mapping[str, ClassSettings] = {}) -> dict[str, TargetClass]:
        """A row for each target class: the model's own, with the configuration's laid over it."""
        table = {name: VESSEL if name in self.hull_classes else TargetClass() for name in self.classes[1:]}
        for name, settings in (*(self.class_settings or {}).items(), *overrides.items()):
            if name not in table:
                raise InputError(f"[classes.{name}] names no class of the model, which has {', '.join(table)}.")
            table[name] = table[name].overridden(settings)
        return table

    def padded_wh(self, width: int, height: int) -> tuple[int, int]:
        """The size at which the network sees such a frame."""
        padded = (width + -width % self.size_multiple, height + -height % self.size_multiple)
        if self.size_wh and self.size_wh != padded:
            raise InputError(
                f"The model takes {self.size_wh[0]}x{self.size_wh[1]} frames, not {width}x{height}. Rebuild an engine "
                f"with --size {width}x{height}; export an ONNX file with free height and width."
            )
        return padded

    def check_output(self, shape: Sequence[int], size_hw: Sequence[int]) -> None:
        expected = (1, len(self.classes), *size_hw)
        if tuple(shape) != expected:
            raise InputError(
                f"The model gives {tuple(shape)} where its metadata promises {expected}. Convert it with build-engine."
            )

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: msgspec.json.encode(self).decode()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], path: Path) -> "ModelInfo":
        if METADATA_KEY not in metadata:
            raise InputError(f"{path} does not state its scaling, output and classes. Convert it with build-engine.")
        try:
            return msgspec.json.decode(metadata[METADATA_KEY], type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} has metadata that this thermwatch cannot read: {error}.") from error
