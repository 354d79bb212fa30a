"""What a model file says about itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ..common.errors import InputError
from .classes import BY_NAME, OBJECT, VESSEL, ClassSettings, TargetClass

BUNDLED_MODEL = Path(__file__).parent / "bundled" / "model.onnx"
METADATA_KEY = "thermwatch"
BACKGROUND = "background"
MAX_CLASSES = 255  # a mask is one byte a pixel, and 255 means "ignore"

_Side = Annotated[int, msgspec.Meta(ge=1, le=8192)]
Fit = Literal["pad", "stretch", "letterbox"]
Counts = Literal["thermwatch", "minmax"] | tuple[float, float]  # or the counts at black and at white


class OwnInput(msgspec.Struct, frozen=True, kw_only=True):
    """How a foreign model's framework made its input. 8-bit pictures are only divided by 255."""

    fit: Fit = "pad"
    size_wh: tuple[_Side, _Side] | None = None  # that frames are stretched to, or letterboxed within
    antialias: bool = False  # reduced as Pillow and torchvision do, not as OpenCV does
    padding: Annotated[int, msgspec.Meta(ge=0, le=255)] = 0  # the grey of a letterbox's bars
    counts: Counts | None = None  # how deeper frames became pictures; None if nobody said


class BoxOutput(msgspec.Struct, frozen=True, kw_only=True):
    """The first output is (1, 4 + scores + mask coefficients, anchors). Any second one holds the masks' prototypes."""

    score_classes: tuple[Annotated[int, msgspec.Meta(ge=0)], ...]  # the class of each score
    corners: bool = False  # a box is two corners, not a centre and a size
    max_overlap: float | None = 0.7  # the IoU of non-maximum suppression; None for a head that needs none
    across_classes: bool = False  # boxes of different classes also suppress each other
    max_targets: Annotated[int, msgspec.Meta(ge=1)] = 300


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """Stored as JSON in the ONNX metadata.

    The graph takes a prepared image, float32 (1, 1, H, W), and gives (1, classes, H, W). Class 0 is the background.
    A foreign model has `input`, and takes that instead. Its scores may be coarser, or it may give `boxes`.
    """

    version: Literal[1, 2] = 1  # 2 with `input`, which a reader must not pass over
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=2, max_length=MAX_CLASSES)]
    hull_classes: tuple[str, ...] = ()
    scaling: Literal["unit"] = "unit"  # 0..1, as runtime.preparation makes it; anything more is in the graph
    output: Literal["logits", "probabilities"]
    size_multiple: Annotated[int, msgspec.Meta(ge=1, le=256)] = 32  # H and W are padded up to a multiple of this
    size_wh: tuple[int, int] | None = None  # the one padded size that an engine or a fixed-size export takes
    class_settings: dict[str, ClassSettings] | msgspec.UnsetType = msgspec.UNSET
    input: OwnInput | msgspec.UnsetType = msgspec.UNSET
    boxes: BoxOutput | msgspec.UnsetType = msgspec.UNSET

    def class_table(self, overrides: Mapping[str, ClassSettings] = {}) -> dict[str, TargetClass]:
        """A row for each target class: the model's own, with the configuration's laid over it."""
        names = (*self.classes[1:], OBJECT)
        table = {name: VESSEL if name in self.hull_classes else BY_NAME.get(name, TargetClass()) for name in names}
        for name, settings in (*(self.class_settings or {}).items(), *overrides.items()):
            if name not in table:
                raise InputError(f"[classes.{name}] names no class of the model, which has {', '.join(table)}.")
            table[name] = table[name].overridden(settings)
        return table

    def scaled_wh(self, width: int, height: int) -> tuple[int, int]:
        """The size to which a foreign model's frame is scaled, before any padding."""
        if not self.input:
            return width, height
        if self.input.fit == "stretch" and self.input.size_wh:
            return self.input.size_wh
        bounds = (self.input.size_wh or (width, height), self.size_wh)
        gain = min(min(size[0] / width, size[1] / height) for size in bounds if size)
        return max(1, round(width * gain)), max(1, round(height * gain))

    def padded_wh(self, width: int, height: int) -> tuple[int, int]:
        """The size at which the network sees such a frame."""
        if self.input and self.size_wh:
            return self.size_wh
        width, height = self.scaled_wh(width, height)
        padded = (width + -width % self.size_multiple, height + -height % self.size_multiple)
        if self.size_wh and self.size_wh != padded:
            raise InputError(
                f"The model takes {self.size_wh[0]}x{self.size_wh[1]} frames, not {width}x{height}. Rebuild an engine "
                f"with --size {width}x{height}; export an ONNX file with free height and width."
            )
        return padded

    def check_output(self, shape: Sequence[int], size_hw: Sequence[int]) -> None:
        if self.input:
            raise InputError("This model takes its own input, not a prepared image. Run it through a Pipeline.")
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
