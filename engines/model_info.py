"""What a model file says about itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from .errors import InputError

BUNDLED_MODEL = Path(__file__).parent / "bundled" / "model.onnx"
METADATA_KEY = "thermwatch"


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """Stored as JSON in the ONNX metadata.

    The graph takes a prepared image, float32 (1, 1, H, W), and gives (1, classes, H, W). Class 0 is the background.
    """

    version: Literal[1] = 1
    classes: tuple[str, ...]
    hull_classes: tuple[str, ...] = ()
    scaling: Literal["unit"] = "unit"  # 0..1, as runtime.preparation makes it; anything more is in the graph
    output: Literal["logits", "probabilities"]
    size_multiple: int = 32  # H and W are padded up to a multiple of this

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
