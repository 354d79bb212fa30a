"""The live chain, from a camera's frames to alerts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .capture import open_source
    from .configuration import load_settings
    from .frame import Frame
    from .pipeline import Pipeline
    from .result import Result

__all__ = ["Frame", "Pipeline", "Result", "load_settings", "open_source"]

_HOMES = {
    "Frame": "frame",
    "Pipeline": "pipeline",
    "Result": "result",
    "load_settings": "configuration",
    "open_source": "capture",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that using one part of the package does not load the rest."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
