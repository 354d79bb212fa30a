"""How the CPU kernels are compiled.

There is no fastmath: float32 operations stay in the order written, which is their order in the .cu files.
"""

import math
import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array
from ..jit import Function, jit
from .simd import LANES

_threads = threading.local()


def compiled(function: Function) -> Function:
    """The function cannot allocate. That spares it reference counts, which would cost more than its short loops."""
    return jit(function, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def flattened(array: Array) -> tuple[Array, tuple[int, ...]]:
    """The float32 memory under an array, and the strides of its outer axes in elements.

    Cropped views are not copied, and their rows are still known to be dense, which vectorising needs.
    """
    if array.dtype != np.float32 or array.strides[-1] != 4 or min(array.strides) < 0 or not array.flags.aligned:
        array = np.array(array, np.float32, order="C")
    strides = [stride // 4 for stride in array.strides]
    length = 1 + sum((side - 1) * stride for side, stride in zip(array.shape, strides, strict=True))
    return np.lib.stride_tricks.as_strided(array, (length,), (4,), writeable=False), tuple(strides[:-1])


def with_slack(shape: tuple[int, ...], dtype: DTypeLike, make: Callable[..., Array] = np.empty) -> Array:
    """An array past whose end two vectors may reach."""
    return make(math.prod(shape) + 2 * LANES, dtype)[: -2 * LANES].reshape(shape)


def scratch(name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """This thread's own array with slack, zero at first and then as it was left. New pages cost more than the work."""
    arrays = vars(_threads)
    if name not in arrays or arrays[name].shape != shape:
        arrays[name] = with_slack(shape, dtype, np.zeros)
    return np.asarray(arrays[name])
