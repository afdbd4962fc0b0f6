"""As much of CuPy as kjit uses, on whatever libcuda is loaded. Importing this makes it the module `cupy`."""

import contextlib
import ctypes as c
import sys
import types

import numpy as np

driver = c.CDLL("libcuda.so.1")


def call(name, *arguments):
    assert getattr(driver, name)(*arguments) == 0, name


def created(name, *arguments):
    handle = c.c_void_p()
    call(name, c.byref(handle), *arguments)
    return handle


call("cuInit", 0)
call("cuCtxSetCurrent", created("cuDevicePrimaryCtxRetain", 0))
stream = types.SimpleNamespace(ptr=created("cuStreamCreate", 1).value)  # not ordered with the default stream
capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))


class ndarray:
    """A view of `twin`, a host array, stands for the same view of the device's memory."""

    __module__ = "cupy"

    def __init__(self, twin, shift=None):
        self.twin, self.dtype, self.itemsize = twin, twin.dtype, twin.itemsize
        self.shift = shift or created("cuMemAlloc_v2", c.c_size_t(twin.nbytes or 1)).value - twin.ctypes.data

    def __getitem__(self, index):
        return ndarray(self.twin[index], self.shift)

    def view(self, dtype):
        return ndarray(self.twin.view(dtype), self.shift)

    def __dlpack__(self, stream):
        assert stream == -1
        capsule = self.twin.__dlpack__()
        tensor = capsule_pointer(capsule, b"dltensor")
        c.c_uint64.from_address(tensor).value += self.shift
        c.c_int32.from_address(tensor + 8).value = 2
        return capsule

    def _places(self):
        return c.c_void_p(self.twin.ctypes.data + self.shift), c.c_void_p(self.twin.ctypes.data)

    def get(self):
        """Follows only the current stream."""
        device, host = self._places()
        call("cuMemcpyDtoHAsync_v2", host, device, c.c_size_t(self.twin.nbytes), c.c_void_p(stream.ptr))
        call("cuStreamSynchronize", c.c_void_p(stream.ptr))
        return self.twin


def asarray(values):
    array = ndarray(values.copy())
    call("cuMemcpyHtoDAsync_v2", *array._places(), c.c_size_t(values.nbytes), c.c_void_p(stream.ptr))
    return array


def as_strided(array, shape, strides):
    return ndarray(np.lib.stride_tricks.as_strided(array.twin, shape, strides), array.shift)


sys.modules["cupy"] = types.SimpleNamespace(
    empty=lambda shape, dtype: ndarray(np.empty(shape, dtype)),
    cuda=types.SimpleNamespace(get_current_stream=lambda gpu: stream, Device=lambda gpu: contextlib.nullcontext()),
    lib=types.SimpleNamespace(stride_tricks=types.SimpleNamespace(as_strided=as_strided)),
)
