"""Running other people's models on the input that their own frameworks would give them."""

from .detector import ForeignDetector, open_foreign

__all__ = ["ForeignDetector", "open_foreign"]
