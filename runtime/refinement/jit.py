"""How the CPU kernels are compiled.

There is no fastmath: float32 operations stay in the order written, which is their order in the .cu files. Numba checks
its cache against a function's own file alone: after editing code that another file calls, delete __pycache__.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array
from .lanes import LANES

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """The function cannot allocate. That spares it reference counts, which would cost more than its short loops."""
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return cast(_Function, numba.njit(cache=True, nogil=True, **options)(function))


def flattened(array: Array) -> tuple[Array, tuple[int, ...]]:
    """The float32 memory under an array, and the strides of its outer axes in elements.

    Cropped views are not copied, and their rows are still known to be dense, which vectorising needs.
    """
    if array.dtype != np.float32 or array.strides[-1] != 4 or min(array.strides) < 0 or not array.flags.aligned:
        array = np.array(array, np.float32, order="C")
    strides = [stride // 4 for stride in array.strides]
    length = 1 + sum((side - 1) * stride for side, stride in zip(array.shape, strides, strict=True))
    return np.lib.stride_tricks.as_strided(array, (length,), (4,), writeable=False), tuple(strides[:-1])


def with_slack(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array past whose end two vectors may reach."""
    return np.empty(math.prod(shape) + 2 * LANES, dtype)[: -2 * LANES].reshape(shape)
