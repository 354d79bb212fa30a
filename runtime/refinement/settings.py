"""The parameters of ESSG and of the vote, under the paper's symbols."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from ...common.errors import InputError


class EssgSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Intensities are on the paper's scale of 0 to 100."""

    count: Annotated[int, Meta(ge=1, le=10**9)] | None = None  # K; None keeps the cells' size whatever the frame's
    compactness: Annotated[float, Meta(ge=0.01, le=1000)] = 2.5  # m
    semantic_weight: Annotated[float, Meta(ge=0, le=1000)] = 0.1  # beta
    gradient_weight: Annotated[float, Meta(ge=0, le=1000)] = 0.5  # lambda_g
    noise_weight: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # m² grows by this times the local noise²
    ambiguity: Annotated[float, Meta(ge=0, le=1)] = 0.9  # tau_a
    colour_threshold: Annotated[float, Meta(ge=0.01, le=100)] = 2.5  # tau_c


FOR_REFINEMENT = EssgSettings()
# The vote needs superpixels that can disagree with the network. On their own they are best when they also follow it.
FOR_SUPERPIXELS = EssgSettings(count=1600, compactness=1.0, noise_weight=4.0, semantic_weight=16.0)


def checked_settings(defaults: EssgSettings, **parameters: float | None) -> EssgSettings:
    """NumPy's numbers are welcome too."""
    plain = {name: np.asarray(value).tolist() for name, value in parameters.items()}
    try:
        return msgspec.convert(msgspec.structs.asdict(defaults) | plain, EssgSettings)
    except msgspec.ValidationError as error:
        raise InputError(
            f"Wrong ESSG parameter: {error}. See docs/reference/refinement.md for names and limits."
        ) from error
