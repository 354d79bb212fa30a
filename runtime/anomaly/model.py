"""The XGBoost model of a normal hull, and its file."""

from base64 import b64decode, b64encode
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
_ATTRIBUTE, _CLASSIFIER = "thermwatch", "thermwatch_classifier"
_MAX_FILE_BYTES = 50_000_000


class HullModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """Kept as a JSON attribute of the booster."""

    version: Literal[1, 2] = 2
    features: tuple[str, ...]
    threshold: float  # for a span's score: the classifier's log odds or, in version 1, its deviation in spreads
    false_alarm_rate: float  # per normal profile, at that threshold, in cross-validation
    fitted_on: str


class HullModel:
    """One booster with two outputs: a span's mean temperature above its baseline, and the log of its spread.

    From version 2, a second booster weighs how a span differs from that, and says whether it is a zone.
    """

    def __init__(self, booster: "Booster", info: HullModelInfo, classifier: "Booster | None" = None) -> None:
        self.booster, self.info, self.classifier = booster, info, classifier
        self._columns = [FEATURES.index(name) for name in info.features]
        for one in (booster,) if classifier is None else (booster, classifier):
            one.set_param({"nthread": 1})  # a few hundred rows: more threads only take cores from the network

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
            if info.version == 1:
                return cls(booster, info)
            content = b64decode(booster.attr(_CLASSIFIER) or "")
            if not content.startswith(b"{"):
                raise ValueError("no classifier")
            return cls(booster, info, xgboost.Booster(model_file=bytearray(content)))
        except (ValueError, msgspec.DecodeError) as error:
            raise InputError(
                f"{path} is damaged, or not a hull model that this thermwatch can read. {remedy}"
            ) from error

    def save(self, path: Path) -> None:
        self.booster.set_attr(**{_ATTRIBUTE: msgspec.json.encode(self.info).decode()})
        if self.classifier is not None:
            self.booster.set_attr(**{_CLASSIFIER: b64encode(self.classifier.save_raw("ubj")).decode()})
        write_atomically(path, bytes(self.booster.save_raw("json" if path.suffix == ".json" else "ubj")))

    def predict(self, features: Floats, baseline_k: Floats) -> tuple[Floats, Floats]:
        """Rows from `describe` -> the expected temperature of each span, and its spread."""
        outputs = self.booster.inplace_predict(features.take(self._columns, axis=1), validate_features=False)
        return baseline_k + outputs[:, 0], np.hypot(np.exp(outputs[:, 1]), np.float32(limits.MODEL_MIN_SPREAD_K))

    def log_odds(self, evidence: Floats) -> Floats:
        """Rows from `weigh` -> how much likelier each span is a zone than not."""
        if self.classifier is None or not len(evidence):
            return np.zeros(len(evidence), np.float32)
        return np.asarray(self.classifier.inplace_predict(evidence, predict_type="margin", validate_features=False))
