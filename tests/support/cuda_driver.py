"""A stand-in for `pycuda.driver` that runs the real kernels on the CPU.

Device addresses are host addresses. Work on a stream happens only when something waits for it, and new memory holds
rubbish, so code that forgets to wait or to initialise gets wrong results, as it might on a GPU.
"""

import functools
import itertools
import struct
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np

from tests.support import host_kernels


class Error(Exception):
    pass


class LogicError(Error):
    pass


def install(monkeypatch, **options):
    driver = Driver(**options)
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=driver))
    monkeypatch.setitem(sys.modules, "pycuda.driver", driver)
    return driver


def _in_context(method):
    @functools.wraps(method)
    def checked(self, *arguments, **options):
        getattr(self, "driver", self).note(method.__name__)
        return method(self, *arguments, **options)

    return checked


class Driver:
    Error, LogicError = Error, LogicError
    RuntimeError, MemoryError = type("RuntimeError", (Error,), {}), type("MemoryError", (Error,), {})
    device_attribute = SimpleNamespace(INTEGRATED="integrated")
    host_alloc_flags = SimpleNamespace(DEVICEMAP=2)

    def __init__(self, integrated=False, capability=(8, 7), reverse=False, sanitized=False):
        self.integrated, self.capability, self.reverse, self.sanitized = integrated, capability, reverse, sanitized
        self.allocations, self.streams = {}, {}  # by address and by handle
        self.launches, self.calls = [], []  # kernel names, and (call, thread)
        self._threads, self._handles = threading.local(), itertools.count(1)
        self.Context = _Context(self)
        self.Device = functools.partial(_Device, self)
        self.Device.count = lambda: 1
        self.Stream, self.Event = functools.partial(_Stream, self), functools.partial(_Event, self)

    @property
    def context_stack(self):
        return vars(self._threads).setdefault("stack", [])

    def note(self, call):
        if not self.context_stack:
            raise LogicError(f"{call} failed: invalid device context")
        self.calls.append((call, threading.get_ident()))

    def view(self, address, shape, dtype):
        """Device memory as an array."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        for start, memory in list(self.allocations.items()):
            if start <= int(address) and int(address) + size <= start + memory.size:
                return np.ndarray(shape, dtype, memory, int(address) - start)
        raise LogicError("an illegal memory access was encountered")

    def init(self):
        pass

    def get_driver_version(self):
        return 12060

    @_in_context
    def mem_alloc(self, size):
        return _Memory(self, size)

    @_in_context
    def pagelocked_empty(self, shape, dtype, mem_flags=0):
        memory = _Memory(self, int(np.prod(shape)) * np.dtype(dtype).itemsize, mapped=bool(mem_flags & 2))
        memory.__array_interface__ = self.view(memory, shape, dtype).__array_interface__
        return np.asarray(memory)

    @_in_context
    def memset_d8(self, address, value, size):
        self.Context.synchronize()
        self.view(address, size, np.uint8)[:] = value

    @_in_context
    def memcpy_htod(self, address, array):
        self.Context.synchronize()
        self._device_side(address, array)[...] = array

    @_in_context
    def memcpy_dtoh(self, array, address):
        self.Context.synchronize()
        array[...] = self._device_side(address, array)

    @_in_context
    def memcpy_htod_async(self, address, array, stream):
        stream.enqueue(lambda: np.copyto(self._device_side(address, array), array))

    @_in_context
    def memcpy_dtoh_async(self, array, address, stream):
        stream.enqueue(lambda: np.copyto(array, self._device_side(address, array)))

    def _device_side(self, address, array):
        if not array.flags.c_contiguous:
            raise ValueError("ndarray is not contiguous")
        return self.view(address, array.shape, array.dtype)

    @_in_context
    def module_from_buffer(self, cubin):
        if not cubin.startswith(b"\x7fELF"):
            raise LogicError("device kernel image is invalid")
        return SimpleNamespace(get_function=functools.partial(_Function, self, cubin))


class _Device:
    def __init__(self, driver, _number=0):
        self.driver = driver

    def name(self):
        return "Stand-in GPU"

    def compute_capability(self):
        return self.driver.capability

    def get_attribute(self, attribute):
        return int(getattr(self.driver, attribute))

    def retain_primary_context(self):
        return self.driver.Context


class _Context:
    def __init__(self, driver):
        self.driver = driver

    def push(self):
        self.driver.context_stack.append(self)

    @_in_context
    def pop(self):
        self.driver.context_stack.pop()

    def detach(self):
        pass

    @_in_context
    def get_device(self):
        return _Device(self.driver)

    @_in_context
    def synchronize(self):
        for stream in self.driver.streams.values():
            stream.synchronize()


class _Memory:
    def __init__(self, driver, size, mapped=False):
        self.driver, self._mapped = driver, mapped
        self._bytes = np.full(size, 0xA5, np.uint8)
        driver.allocations[int(self)] = self._bytes

    def __int__(self):
        return self._bytes.ctypes.data

    def get_device_pointer(self):
        if not self._mapped:
            raise LogicError("cuMemHostGetDevicePointer failed: invalid argument")
        return int(self)

    @_in_context
    def free(self):
        self.driver.Context.synchronize()
        del self.driver.allocations[int(self)]


class _Stream:
    def __init__(self, driver):
        driver.note("Stream")
        self.driver, self.handle, self._queue = driver, next(driver._handles), []
        driver.streams[self.handle] = self

    def enqueue(self, work):
        self._queue.append(work)

    @_in_context
    def synchronize(self):
        while self._queue:
            self._queue.pop(0)()


class _Event:
    def __init__(self, driver):
        self.driver, self._time_s = driver, None

    @_in_context
    def record(self, stream):
        self._time_s, self.synchronize = None, stream.synchronize
        stream.enqueue(lambda: setattr(self, "_time_s", time.perf_counter()))
        return self

    def time_since(self, earlier):
        if self._time_s is None or earlier._time_s is None:
            raise LogicError("cuEventElapsedTime failed: device not ready")
        return 1000 * (self._time_s - earlier._time_s)


class _Function:
    def __init__(self, driver, cubin, name):
        if f".text.{name}\0".encode() not in cubin:
            raise LogicError("cuModuleGetFunction failed: named symbol not found")
        self.driver, self.name = driver, name

    def prepare(self, argument_format):
        self._format = argument_format
        return self

    @_in_context
    def prepared_async_call(self, blocks, block, stream, *arguments):
        kernels, argument = host_kernels.library(self.driver.sanitized), struct.pack(self._format, *arguments)
        self.driver.launches.append(self.name)
        stream.enqueue(lambda: host_kernels.launch(kernels, self.name, argument, blocks, block[0], self.driver.reverse))
