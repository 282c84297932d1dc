"""Strict stand-ins for `tensorrt` and `pycuda.driver`, which compute real outputs.

They offer only calls that pycuda and both TensorRT 10.3 and 11 have; `test_bindings.py` holds them to that. Queued
work runs as late as the streams allow, so a missing wait reads a buffer that is not ready, and fails.
"""

import threading
from collections import Counter, deque
from enum import IntEnum
from itertools import count
from types import SimpleNamespace

import numpy as np
import onnx

from support.exact import evaluator

ALIGNMENT = 256


class Machine:
    """What a test sees and sets. A call named in `failing` returns its kind of failure."""

    def __init__(self, version="11.4.0.106", name="Pretend 9000", library="tensorrt"):
        self.failing, self.garbling = set(), set()
        self.calls, self.log, self.misuses = Counter(), [], []
        self.version, self.name, self.library = version, name, library
        self.owner = None
        self.memory, self.pinned, self.streams = {}, [], {}
        self.addresses = count(ALIGNMENT, 1 << 40)
        self.cuda, self.trt = _pycuda(self), _tensorrt(self)

    def require(self, condition, complaint):
        """Recorded as well as raised, since the product turns any error into a fall back."""
        if not condition:
            self.misuses.append(complaint)
            raise AssertionError(complaint)

    def works(self, call):
        self.require(self.owner == threading.get_ident(), f"{call} on a thread without the context")
        self.calls[call] += 1
        return call not in self.failing

    def require_pinned(self, array):
        start = array.ctypes.data
        inside = any(each.ctypes.data <= start <= each.ctypes.data + each.nbytes - array.nbytes for each in self.pinned)
        self.require(inside and array.flags.c_contiguous, "an asynchronous copy needs page-locked memory")


class _Cell:
    """Device memory. What is written can be read once, so a stale batch is never mistaken for a fresh one."""

    def __init__(self, machine, size):
        self.machine, self.size, self.content = machine, size, None

    def write(self, content):
        self.machine.require(len(content) <= self.size, "a write past the end of a buffer")
        self.content = content

    def read(self, size):
        content, self.content = self.content, None
        self.machine.require(content is not None and len(content) == size, "a read of a buffer that is not ready")
        return content


def _pycuda(machine):
    class Context:
        __slots__ = ()

        def push(self):
            machine.require(machine.owner is None, "a second thread took the context")
            machine.owner = threading.get_ident()

        def pop(self):
            machine.works("pop")
            machine.owner = None

    class Device:
        __slots__ = ()

        def __init__(self, number):
            machine.require(machine.calls["init"] and number == 0, "no such device")

        def retain_primary_context(self):
            return Context()

        def name(self):
            return machine.name

        def compute_capability(self):
            return 8, 7

    class DeviceAllocation:
        __slots__ = ("_address",)

        def __init__(self, size):
            machine.memory[(address := next(machine.addresses))] = _Cell(machine, size)
            self._address = address

        def __int__(self):
            return self._address

        def __del__(self):
            del machine.memory[self._address]
            if machine.owner != threading.get_ident():
                machine.misuses.append("memory freed on a thread without the context")

    class Stream:
        __slots__ = ("_done", "_queue", "handle")

        def __init__(self):
            machine.works("Stream")
            self._queue, self._done, self.handle = deque(), 0, len(machine.streams) + 1
            machine.streams[self.handle] = self

        def _run_until(self, position):
            while self._done < position:
                self._done += 1
                self._queue.popleft()()

        def wait_for_event(self, event):
            machine.works("wait_for_event")
            stream, position = event._mark
            self._queue.append(lambda: stream._run_until(position))

        def synchronize(self):
            machine.works("synchronize")
            machine.log.append("synchronize")
            self._run_until(self._done + len(self._queue))

    class Event:
        __slots__ = ("_mark",)

        def record(self, stream):
            machine.works("record")
            self._mark = stream, stream._done + len(stream._queue)
            return self

    def init():
        if "init" in machine.failing:
            raise RuntimeError("cuInit failed: no CUDA-capable device is detected")
        machine.calls["init"] += 1

    def mem_alloc(size):
        if not machine.works("mem_alloc"):
            raise MemoryError("cuMemAlloc failed: out of memory")
        return DeviceAllocation(size)

    def pagelocked_empty(shape, dtype):
        machine.works("pagelocked_empty")
        machine.pinned.append(np.full(shape, 77, dtype))
        return machine.pinned[-1]

    def memcpy_htod_async(target, array, stream):
        machine.works("memcpy_htod_async")
        machine.require_pinned(array)
        machine.log.append("upload")
        cell = machine.memory[int(target)]
        stream._queue.append(lambda: cell.write(array.tobytes()))

    def memcpy_dtoh_async(array, source, stream):
        machine.works("memcpy_dtoh_async")
        machine.require_pinned(array)
        cell = machine.memory[int(source)]
        stream._queue.append(lambda: np.copyto(array, np.frombuffer(cell.read(array.nbytes), "f").reshape(array.shape)))

    calls = init, mem_alloc, pagelocked_empty, memcpy_htod_async, memcpy_dtoh_async
    return _module(*calls, Context, Device, DeviceAllocation, Stream, Event)


def _tensorrt(machine):
    is_ten = machine.version.startswith("10.")
    NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": int(is_ten)})  # noqa: N806
    MemoryPoolType = IntEnum("MemoryPoolType", {"WORKSPACE": 0})  # noqa: N806

    class Logger:
        __slots__ = ()
        ERROR = 1

        def __init__(self, severity):
            pass

    class OnnxParser:
        __slots__ = ("_network", "num_errors")

        def __init__(self, network, logger):
            self._network, self.num_errors = network, 0

        def parse_from_file(self, path):
            self.num_errors = int(not machine.works("parse_from_file"))
            self._network["graph"] = path.encode()
            return not self.num_errors

        def get_error(self, index):
            return ["an unsupported node"][index]

    class IOptimizationProfile:
        __slots__ = ("_largest",)

        def set_shape(self, name, least, usual, most):
            given = onnx.load(machine.building["graph"].decode(), load_external_data=False).graph.input[0]
            fixed = tuple(each.dim_value for each in given.type.tensor_type.shape.dim[1:])
            machine.require(name == given.name and {least[1:], usual[1:], most[1:]} == {fixed}, "a wrong profile")
            machine.require(1 == least[0] <= usual[0] <= most[0], "a profile out of order")
            self._largest = most[0]

    class IBuilderConfig:
        __slots__ = ("_profile",)

        def set_memory_pool_limit(self, pool, size):
            MemoryPoolType(pool)

        def add_optimization_profile(self, profile):
            self._profile = profile
            return 0 if machine.works("add_optimization_profile") else -1

    class Builder:
        __slots__ = ()

        def __init__(self, logger):
            machine.works("Builder")

        def create_network(self, flags):
            machine.require(flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED, "not strongly typed")
            machine.building = {}
            return machine.building if machine.works("create_network") else None

        def create_builder_config(self):
            return IBuilderConfig() if machine.works("create_builder_config") else None

        def create_optimization_profile(self):
            return IOptimizationProfile() if machine.works("create_optimization_profile") else None

        def build_serialized_network(self, network, config):
            plan = b"\n".join([machine.version.encode(), str(config._profile._largest).encode(), network["graph"]])
            return memoryview(plan) if machine.works("build_serialized_network") else None

    class IExecutionContext:
        __slots__ = ("_addresses", "_engine", "_shape")

        def __init__(self, engine):
            self._engine, self._addresses, self._shape = engine, {}, None

        def set_input_shape(self, name, shape):
            fits = name == "pixels" and shape[1:] == self._engine._input and 1 <= shape[0] <= self._engine._largest
            if accepted := machine.works("set_input_shape") and fits:
                self._shape = shape
            return accepted

        def get_tensor_shape(self, name):
            machine.require(name == "output", f"no tensor {name}")
            return [self._shape[0] if self._shape else -1, *self._engine._output]

        def set_tensor_address(self, name, address):
            machine.require(type(address) is int and address % ALIGNMENT == 0, "not an aligned address")
            self._addresses[name] = machine.memory[address]
            return machine.works("set_tensor_address")

        def execute_async_v3(self, handle):
            if not machine.works("execute_async_v3"):
                return False
            machine.log.append("execute")
            source, target, shape = self._addresses["pixels"], self._addresses["output"], self._shape
            compute = self._engine._compute

            def execute():
                target.write(compute(np.frombuffer(source.read(np.prod(shape)), np.uint8).reshape(shape)).tobytes())

            machine.streams[handle]._queue.append(execute)
            return True

    class ICudaEngine:
        __slots__ = ("_compute", "_input", "_largest", "_output")

        def __init__(self, largest, graph):
            given = onnx.load(graph, load_external_data=False).graph.input[0].type.tensor_type.shape.dim
            run, self._largest, self._input = evaluator(graph), largest, tuple(each.dim_value for each in given[1:])
            self._output = run(np.zeros((1, *self._input), np.uint8)).shape[1:]
            self._compute = lambda pixels: run(pixels)[..., :: -1 if any(g in graph for g in machine.garbling) else 1]

        def get_tensor_dtype(self, name):
            return "float32"

        def create_execution_context(self):
            return IExecutionContext(self) if machine.works("create_execution_context") else None

    class Runtime:
        __slots__ = ()

        def __init__(self, logger):
            machine.works("Runtime")

        def deserialize_cuda_engine(self, plan):
            version, *rest = bytes(plan).decode().split("\n")
            usable = machine.works("deserialize_cuda_engine") and version == machine.version
            return ICudaEngine(int(rest[0]), rest[1]) if usable else None

    building = Builder, IBuilderConfig, IOptimizationProfile, OnnxParser, NetworkDefinitionCreationFlag, MemoryPoolType
    running = Logger, Runtime, ICudaEngine, IExecutionContext
    return _module(*building, *running, float32="float32", __version__=machine.version, __name__=machine.library)


def _module(*members, **values):
    return SimpleNamespace(**{member.__name__: member for member in members}, **values)
