"""Just enough of a ROCm build of PyTorch to multiply matrices through the real HIP."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import json
import os
import time
from array import array
from collections.abc import Sequence
from pathlib import Path

from . import operations, version

__version__ = version.__version__
float32, float16, bfloat16 = "float32", "float16", "bfloat16"
autograd, backends, nn = operations.autograd, operations.backends, operations.nn
bmm, manual_seed, randn = operations.bmm, operations.manual_seed, operations.randn

_MODEL = json.loads(Path("/rig/model.json").read_text())
_HERE = Path(__file__).parent

time.sleep(_MODEL["torch"]["import_seconds"])
# Like the wheels, it loads its own libraries first, so that they win over the system's.
_CORE = _HERE.parent / "_rocm_sdk_core/lib"
for _library in sorted(_CORE.glob("*/lib/lib*")):
    ctypes.CDLL(str(_library), ctypes.RTLD_GLOBAL)
for _folder in (_CORE, _HERE / "lib"):
    for _pattern in ("libhsa-runtime64.so*", "libamdhip64.so*", "librocprofiler*", "libtorch*"):
        for _library in sorted(_folder.glob(_pattern)):
            try:
                ctypes.CDLL(str(_library), ctypes.RTLD_GLOBAL)
            except OSError as error:
                raise ImportError(str(error)) from None
_hip = ctypes.CDLL("libamdhip64.so.7", ctypes.RTLD_GLOBAL)
_hip.hipGetErrorString.restype = ctypes.c_char_p


def _check(status: int) -> None:
    if status != 0:
        raise RuntimeError("HIP error: " + _hip.hipGetErrorString(status).decode())


def _select(device: int | str) -> int:
    index = int(str(device).rpartition(":")[2])
    _check(_hip.hipSetDevice(index))
    return index


class _C:
    @staticmethod
    def _cuda_getDeviceCount() -> int:
        count = ctypes.c_int(0)
        _hip.hipGetDeviceCount(ctypes.byref(count))
        return count.value


class cuda:
    _is_initialized = False

    @staticmethod
    def init() -> None:
        cuda._is_initialized = True

    @staticmethod
    def device_count() -> int:
        # Until it is initialised, torch asks the amdsmi package if there is one that starts.
        if not cuda._is_initialized:
            with contextlib.suppress(ImportError, AttributeError):
                return len(importlib.import_module("amdsmi").amdsmi_get_processor_handles())
        return _C._cuda_getDeviceCount()

    @staticmethod
    def is_available() -> bool:
        return _C._cuda_getDeviceCount() > 0

    @staticmethod
    def get_device_name(device: int) -> str:
        while _MODEL["torch"]["device_query_hangs"]:
            time.sleep(60)
        name = ctypes.create_string_buffer(256)
        _check(_hip.hipDeviceGetName(name, len(name), device))
        return name.value.decode()

    @staticmethod
    def mem_get_info(device: int) -> tuple[int, int]:
        _select(device)
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        _check(_hip.hipMemGetInfo(ctypes.byref(free), ctypes.byref(total)))
        return free.value, total.value

    @staticmethod
    def synchronize(device: int | str) -> None:
        _select(device)
        _check(_hip.hipDeviceSynchronize())


def _sgemm(device: int) -> ctypes.c_void_p:
    name = cuda.get_device_name(device)
    major, minor, stepping = next(gpu["gfx"] for gpu in _MODEL["adapters"] if gpu["name"] == name)
    built_for = _MODEL["torch"]["built_for"]
    if built_for and f"gfx{major}{minor}{stepping:x}" not in built_for:
        raise RuntimeError("HIP error: invalid device function")
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    _check(_hip.hipModuleLoad(ctypes.byref(module), b"/rig/kernels/gfx%d-generic.hsaco" % major))
    _check(_hip.hipModuleGetFunction(ctypes.byref(function), module, b"sgemm"))
    return function


class DeviceTensor:
    def __init__(self, n: int, device: int) -> None:
        self.n, self.device, self.address = n, device, ctypes.c_void_p()
        self.size = ctypes.c_size_t(4 * n * n)
        # Expandable segments need virtual memory calls that the bridge does not have.
        if "expandable_segments:True" in os.environ.get("PYTORCH_HIP_ALLOC_CONF", ""):
            _check(1)
        _check(_hip.hipMalloc(ctypes.byref(self.address), self.size))

    def __del__(self) -> None:
        _hip.hipFree(self.address)

    def __matmul__(self, other: DeviceTensor) -> DeviceTensor:
        product = DeviceTensor(self.n, self.device)
        values = (self.address, other.address, product.address, ctypes.c_uint(self.n))
        pointers = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
        groups = -(-self.n // 16)
        shape = (groups, groups, 1, 16, 16, 1)
        _check(_hip.hipModuleLaunchKernel(_sgemm(self.device), *shape, 0, None, pointers, None))
        return product

    def cpu(self) -> Tensor:
        host = Tensor(self.n, array("f", bytes(self.size.value)))
        _check(_hip.hipMemcpy(host.address(), self.address, self.size, 2))
        return host


class Tensor:
    def __init__(self, n: int, elements: array[float]) -> None:
        self.n, self.elements = n, elements

    def address(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.elements.buffer_info()[0])

    def to(self, device: str) -> DeviceTensor:
        copy = DeviceTensor(self.n, _select(device))
        _check(_hip.hipMemcpy(copy.address, self.address(), copy.size, 1))
        return copy

    def reshape(self, rows: int, columns: int) -> Tensor:
        assert rows == columns and rows * columns == len(self.elements)
        return Tensor(rows, self.elements)

    def tolist(self) -> list[list[float]]:
        starts = range(0, self.n * self.n, self.n)
        return [self.elements[start : start + self.n].tolist() for start in starts]


def frombuffer(buffer: bytearray, dtype: str) -> Tensor:
    """It is no matrix until it has been reshaped."""
    assert dtype == float32
    return Tensor(0, array("f", buffer))


def equal(first: Tensor, second: Tensor) -> bool:
    """It compares bits, so unlike PyTorch's it tells 0 from -0, and a NaN equals itself."""
    return first.elements.tobytes() == second.elements.tobytes()


def tensor(rows: Sequence[Sequence[float]], dtype: str) -> Tensor:
    assert dtype == float32 and all(len(row) == len(rows) for row in rows)
    return Tensor(len(rows), array("f", (element for row in rows for element in row)))
