"""A CUDA context belongs to a thread, and PyCUDA aborts the process if a thread ends while holding one."""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Any, TypeVar

from .cuda import explaining_cuda, primary_context

_Result = TypeVar("_Result")
_Job = tuple[Callable[[], Any], "Future[Any]"]

setting_up = threading.Lock()  # one thread's allocating and freeing would spoil another's capture of a CUDA graph


class GpuThread:
    """One thread that makes, uses and frees GPU objects, even if its user forgets to close it.

    Whatever its work puts on `owner` is closed there, before the context goes.
    """

    def __init__(self) -> None:
        self.owner = ExitStack()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        context = ExitStack()
        thread = threading.Thread(target=_serve, args=(self._jobs, self.owner, context), name="gpu", daemon=True)
        thread.start()
        self.close = weakref.finalize(self, _stop, self._jobs, thread)
        self.call(lambda: context.enter_context(primary_context()))

    def call(self, work: Callable[[], _Result]) -> _Result:
        if not self.close.alive:
            raise ValueError("The GPU back end is closed.")
        future: Future[_Result] = Future()
        self._jobs.put((work, future))
        return future.result()


def _serve(jobs: "SimpleQueue[_Job | None]", owner: ExitStack, context: ExitStack) -> None:
    with context, owner:
        while job := jobs.get():
            _perform(*job)
            del job  # it would keep its caller alive


def _perform(work: Callable[[], Any], future: "Future[Any]") -> None:
    try:
        with explaining_cuda():
            future.set_result(work())
    except Exception as error:
        future.set_exception(error)


def _stop(jobs: "SimpleQueue[_Job | None]", thread: threading.Thread) -> None:
    jobs.put(None)
    if thread is not threading.current_thread():  # the garbage collector runs on any thread
        thread.join()
