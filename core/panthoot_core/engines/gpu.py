"""The one thread that owns the CUDA context. A context is current on one thread, and memory freed on another leaks."""

import atexit
import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from panthoot_core.engines import GpuError

Module = Any
"""`tensorrt` or `pycuda.driver`, which have no type stubs."""

RTX = "tensorrt_rtx"
"""TensorRT's sibling for GeForce and RTX cards, which has the same calls and can build without a GPU."""


class Gpu:
    """The first GPU that CUDA sees. Only jobs given to `call` may use `trt`, `cuda` and what `keep` holds."""

    def __init__(self, trt: Module, cuda: Module) -> None:
        self.trt, self.cuda = trt, cuda
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._kept: dict[object, Any] = {}
        self._context: Any = None
        # A daemon, so that it is still there when `close` runs at exit: a context left pushed aborts the process.
        self._thread = threading.Thread(target=self._work, name="gpu", daemon=True)
        self._thread.start()
        atexit.register(self.close)
        try:
            self.name, self.capability = self.call(self._open)
        except GpuError:
            self.close()
            raise

    def call[Result](self, job: Callable[[], Result]) -> Result:
        """Whatever the job raises comes back as a `GpuError`."""
        outcome: Future[Result] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(job())
            except Exception as error:  # passed on as text, since its traceback would carry buffers off this thread
                outcome.set_exception(GpuError(str(error) or type(error).__name__))

        if not self._thread.is_alive():
            raise GpuError("the GPU has been closed")
        self._jobs.put(attempt)
        return outcome.result()

    def keep[Result](self, owner: object, make: Callable[[], Result]) -> Callable[[], Result]:
        """Make something on this thread, and free it there once `owner` is gone. Gives a getter for jobs."""
        key = object()
        self.call(lambda: self._kept.update({key: make()}))
        weakref.finalize(owner, self._jobs.put, partial(self._kept.pop, key, None))
        return lambda: self._kept[key]

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    def _open(self) -> tuple[str, tuple[int, int]]:
        self.cuda.init()
        device = self.cuda.Device(0)
        context = device.retain_primary_context()  # the one that TensorRT and PyTorch use too
        context.push()
        self._context = context
        self.logger = self.trt.Logger(self.trt.Logger.ERROR)
        return device.name(), device.compute_capability()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            del job  # it may hold the last reference to an engine
        self._kept.clear()
        if self._context:
            self._context.pop()


@cache
def open_gpu() -> Gpu:
    try:
        library = next(filter(find_spec, ["tensorrt", RTX]), "tensorrt")
        return Gpu(import_module(library), import_module("pycuda.driver"))
    except ImportError as error:
        raise GpuError(
            f'{error}. Check the driver with nvidia-smi, and run `pip install ".[gpu]"`, '
            'or `".[gpu-cuda12]"` if it is older than 580'
        ) from error


def library_of(trt: Module) -> str:
    return f"{'TensorRT-RTX' if trt.__name__ == RTX else 'TensorRT'} {trt.__version__}"
