"""The parameters of ESSG and of the vote, under the paper's symbols."""

from typing import Annotated

import msgspec
from msgspec import Meta

from ...engines.errors import InputError


class EssgSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Intensities are on the paper's scale of 0 to 100."""

    count: Annotated[int, Meta(ge=1, le=10**9)] | None = None  # K; None keeps the cells' size whatever the frame's
    compactness: Annotated[float, Meta(ge=0.01, le=1000)] = 2.5  # m
    semantic_weight: Annotated[float, Meta(ge=0, le=1000)] = 16.0  # beta
    gradient_weight: Annotated[float, Meta(ge=0, le=1000)] = 0.5  # lambda_g
    ambiguity: Annotated[float, Meta(ge=0, le=1)] = 0.6  # tau_a
    colour_threshold: Annotated[float, Meta(ge=0.01, le=100)] = 15.0  # tau_c


def checked_settings(**parameters: float | None) -> EssgSettings:
    plain = {name: getattr(value, "item", lambda value=value: value)() for name, value in parameters.items()}
    try:
        return msgspec.convert(plain, EssgSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"Wrong ESSG parameter: {error}. See docs/refinement.md for names and limits.") from error
