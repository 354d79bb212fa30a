"""Compiling with Numba, and keeping the result for the next start."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function, **options: Any) -> Function:
    """Numba checks its cache against a function's own file alone, so the name is tied to the whole folder's source."""
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):x}"
    return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))
