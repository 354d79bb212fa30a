"""The XGBoost model of a normal hull, and its file."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from ...common.errors import InputError
from ...common.files import write_atomically
from ..arrays import Floats
from . import limits
from .features import FEATURES

if TYPE_CHECKING:
    from xgboost import Booster

BUNDLED_HULL_MODEL = Path(__file__).parent / "hull_model.ubj"
_ATTRIBUTE = "thermwatch"
_MAX_FILE_BYTES = 50_000_000


class HullModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """Kept as a JSON attribute of the booster."""

    version: Literal[1] = 1
    features: tuple[str, ...]
    threshold: float  # a zone's deviation, in spreads
    false_alarm_rate: float  # per normal profile, at that threshold, in cross-validation
    fitted_on: str


class HullModel:
    """One booster with two outputs: a span's mean temperature above its baseline, and the log of its spread."""

    def __init__(self, booster: "Booster", info: HullModelInfo) -> None:
        self.booster, self.info = booster, info
        self._columns = [FEATURES.index(name) for name in info.features]
        booster.set_param({"nthread": 1})  # a few hundred rows: more threads only take cores from the network

    @classmethod
    def load(cls, path: Path = BUNDLED_HULL_MODEL) -> "HullModel":
        import xgboost

        remedy = "Make one with `thermwatch fit-hull`."
        if not path.is_file():
            raise InputError(f"There is no hull model at {path}. {remedy}")
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES)
        if content.startswith(b"\x80"):
            raise InputError(
                f"{path} is a pickle, which is never loaded. Export it with Booster.save_model('hull.ubj')."
            )
        try:
            if not content.startswith(b"{"):
                raise ValueError("neither UBJSON nor JSON")
            booster = xgboost.Booster(model_file=bytearray(content))
            info = msgspec.json.decode(booster.attr(_ATTRIBUTE) or "", type=HullModelInfo)
            return cls(booster, info)
        except (ValueError, msgspec.DecodeError) as error:
            raise InputError(
                f"{path} is damaged, or not a hull model that this thermwatch can read. {remedy}"
            ) from error

    def save(self, path: Path) -> None:
        self.booster.set_attr(**{_ATTRIBUTE: msgspec.json.encode(self.info).decode()})
        write_atomically(path, bytes(self.booster.save_raw("json" if path.suffix == ".json" else "ubj")))

    def predict(self, features: Floats, baseline_k: Floats) -> tuple[Floats, Floats]:
        """Rows from `describe` -> the expected temperature of each span, and its spread."""
        outputs = self.booster.inplace_predict(features.take(self._columns, axis=1), validate_features=False)
        return baseline_k + outputs[:, 0], np.hypot(np.exp(outputs[:, 1]), np.float32(limits.MODEL_MIN_SPREAD_K))
