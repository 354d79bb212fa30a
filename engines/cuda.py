"""The GPU, its context and its memory, through PyCUDA."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..common.errors import InputError, ThermwatchError


class GpuUnavailableError(InputError):
    """The GPU, PyCUDA or TensorRT is missing or cannot start."""


class Gpu(msgspec.Struct, frozen=True):
    name: str
    capability: tuple[int, int]
    integrated: bool  # it shares the CPU's memory, as on a Jetson
    cuda: str  # the driver's version
    multiprocessors: int | None = None  # every Orin has the same name, with 4 to 16 of these

    @property
    def architecture(self) -> str:
        return f"sm_{self.capability[0]}{self.capability[1]}"

    def __str__(self) -> str:
        return f"{self.name} ({self.architecture})"


def on_jetson() -> bool:
    return "tegra" in platform.release()


def driver() -> Any:
    """`pycuda.driver`, imported late so that everything else runs without it."""
    try:
        import pycuda.driver
    except ImportError as error:
        raise GpuUnavailableError(f"PyCUDA does not load ({error}). Install thermwatch's cuda extra.") from error
    return pycuda.driver


def require_gpu() -> Gpu:
    cuda = driver()
    try:
        cuda.init()
        device = cuda.Device(0)
    except cuda.Error as error:
        raise GpuUnavailableError(
            f"CUDA finds no GPU ({error}). Check the driver, and that this user is in the video and render groups."
        ) from error
    major, minor = divmod(cuda.get_driver_version() // 10, 100)
    integrated = bool(device.get_attribute(cuda.device_attribute.INTEGRATED))
    multiprocessors = device.get_attribute(cuda.device_attribute.MULTIPROCESSOR_COUNT)
    return Gpu(device.name(), device.compute_capability(), integrated, f"{major}.{minor}", multiprocessors)


def find_gpu() -> Gpu | None:
    try:
        return require_gpu()
    except GpuUnavailableError:
        return None


@contextmanager
def explaining_cuda() -> Iterator[None]:
    """Turn PyCUDA's exceptions into one line for the user."""
    try:
        yield
    except driver().Error as error:
        raise ThermwatchError(f"The GPU failed: {error}. Run thermwatch doctor.") from error


@contextmanager
def primary_context() -> Iterator[Gpu]:
    """Give this thread the context that TensorRT uses, so that both see the same memory and streams."""
    gpu = require_gpu()
    with explaining_cuda():
        context = _retained_context(driver())
        context.push()
        try:
            yield gpu
        finally:
            context.pop()


@cache
def _retained_context(cuda: Any) -> Any:
    """Never freed, not even at exit: PyCUDA would detach it, which leaves a released context current."""
    context = cuda.Device(0).retain_primary_context()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(context))
    return context


def allocate(size_bytes: int, owner: ExitStack) -> int:
    """Device memory that lives as long as its owner."""
    memory = driver().mem_alloc(size_bytes)
    owner.callback(memory.free)
    return int(memory)


def resident(array: NDArray[Any], owner: ExitStack) -> int:
    """A copy in the GPU's own memory, where an engine leaves its scores. The GPU does not cache mapped memory."""
    pointer = allocate(array.nbytes, owner)
    driver().memcpy_htod(pointer, np.ascontiguousarray(array))
    return pointer


class Staged:
    """An array that both sides use: `host` on the CPU and `pointer` on the GPU.

    On an integrated GPU they are the same memory, and nothing is copied.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, gpu: Gpu, owner: ExitStack) -> None:
        cuda = driver()
        self._mapped = gpu.integrated
        flags = cuda.host_alloc_flags.DEVICEMAP if self._mapped else 0
        pinned = cuda.pagelocked_empty(shape, np.dtype(dtype), mem_flags=flags)
        owner.callback(pinned.base.free)
        self.host: NDArray[Any] = pinned
        self.pointer = int(pinned.base.get_device_pointer()) if self._mapped else allocate(pinned.nbytes, owner)

    def upload(self, array: NDArray[Any], stream: Any) -> None:
        if array.shape != self.host.shape or array.dtype != self.host.dtype:
            raise ValueError(f"Expected {self.host.dtype} {self.host.shape}, got {array.dtype} {array.shape}.")
        self.host[...] = array  # in row order, whatever the array's strides
        self.send(stream)

    def send(self, stream: Any) -> None:
        """Give the GPU what `host` holds when the stream gets there."""
        if not self._mapped:
            driver().memcpy_htod_async(self.pointer, self.host, stream)

    def download(self, stream: Any) -> None:
        """`host` holds the result once the stream is synchronised."""
        if not self._mapped:
            driver().memcpy_dtoh_async(self.host, self.pointer, stream)
