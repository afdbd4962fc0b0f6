"""NVIDIA's libraries are opened at run time, so that a packed folder suits any toolkit from CUDA 11 on."""

from ctypes import CDLL, byref, c_int, c_void_p

from driver.session import BenchError

from .. import toolkit
from ..match.field import Absent

DATA_TYPES = {"f32": 0, "f64": 1, "f16": 2, "bf16": 14}  # from library_types.h


class Library:
    def __init__(self, name: str) -> None:
        for path in [f"lib{name}.so.13", f"lib{name}.so.12", *map(str, toolkit.find(f"lib*/lib{name}.so.1[1-9]"))]:
            try:
                self._library = CDLL(path)
                return
            except OSError:
                continue
        raise Absent(f"lib{name}.so is neither on the loader's path nor under $CUDA_HOME")

    def __call__(self, function: str, *args: object) -> None:
        if status := getattr(self._library, function)(*args):
            raise BenchError(f"{function} failed with status {status}")

    def has(self, function: str) -> bool:
        return hasattr(self._library, function)

    def create(self, function: str, *args: object) -> c_void_p:
        handle = c_void_p()
        self(function, byref(handle), *args)
        return handle

    def version(self, get_property: str) -> str:
        parts = [c_int() for _ in range(3)]
        for kind, part in enumerate(parts):
            self(get_property, kind, byref(part))
        return ".".join(str(part.value) for part in parts)
