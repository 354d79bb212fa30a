"""From a prepared image to a class mask, on the GPU or the CPU."""

from .choice import open_segmenter
from .segmenter import Segmentation, Segmenter

__all__ = ["Segmentation", "Segmenter", "open_segmenter"]
