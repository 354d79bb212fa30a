"""Edge-sensitive superpixels (ESSG) and the refinement of a network's mask with them."""

from .cpu import NOT_FINITE, refine, refine_scores, superpixels, unrefined
from .settings import EssgSettings

__all__ = ["NOT_FINITE", "EssgSettings", "refine", "refine_scores", "superpixels", "unrefined"]
