"""kjit.h, through ctypes, which releases the GIL for each call."""

import os
import weakref
from collections.abc import Callable
from ctypes import CDLL, CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

from ._errors import BY_STATUS, Error, InputError
from ._files import announce_nvrtc, find_file


class Arg(Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int), ("integer", c_int64), ("real", c_double), ("memory", c_void_p))
    INT, FLOAT, BUFFER, POINTER = range(4)


class Array(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_char_p),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("data", c_void_p),
        ("is_on_device", c_int),
    )


class RawProgress(Structure):
    _fields_ = (
        ("problem", c_char_p),
        ("trials", c_int64),
        ("failed", c_int64),
        ("best_ms", c_double),
        ("default_ms", c_double),
        ("left_ms", c_double),
    )


Watcher = CFUNCTYPE(c_int, c_void_p, POINTER(RawProgress))

_POINTER, _TEXT, _COUNT = c_void_p, c_char_p, c_size_t
_QUERY = (_POINTER, _TEXT, _POINTER)
_PARAMETERS = {
    "open": (_TEXT, _POINTER),
    "close": (_POINTER,),
    "wait": (_POINTER, _POINTER),
    "watch": (_POINTER, Watcher, _POINTER),
    "template_define": (_POINTER, _TEXT, _TEXT),
    "buffer_create": (_POINTER, _COUNT, _POINTER),
    "buffer_destroy": (_POINTER,),
    "buffer_write": (_POINTER, _COUNT, _POINTER, _COUNT),
    "buffer_read": (_POINTER, _COUNT, _POINTER, _COUNT),
    "plan_create": (_POINTER, _TEXT, _TEXT, _POINTER, _COUNT, _POINTER),
    "plan_destroy": (_POINTER,),
    "infer": (_POINTER, _TEXT, _POINTER, _COUNT, _POINTER),
    "plan_infer": (_POINTER, _TEXT, _POINTER, _COUNT, _POINTER),
    "tune": (_POINTER, _TEXT, _TEXT, _POINTER, _COUNT, _POINTER, _COUNT, _POINTER),
    "reply_destroy": (_POINTER,),
    **{f"{noun}_{value}": _QUERY for noun in ("context", "plan", "reply") for value in ("text", "number")},
}  # kjit_run is left out: it is given ready-made objects, and converting them would double its cost

announce_nvrtc()
library = CDLL(str(find_file("lib", "libkjit.so")))
library.kjit_error.restype = library.kjit_version.restype = c_char_p
for _name, _parameters in _PARAMETERS.items():
    getattr(library, f"kjit_{_name}").argtypes = _parameters


def check(status: int) -> None:
    if status:
        raise BY_STATUS.get(status, Error)(library.kjit_error().decode(errors="replace"))


def encode(text: str) -> bytes:
    if "\0" in text:
        raise InputError(f"{text[:100]!r} holds a null character")
    return os.fsencode(text)


class Handle:
    """A context, buffer, plan or reply, which `create` gives as its last parameter."""

    def __init__(self, noun: str, create: Callable[..., int], *arguments: object) -> None:
        self.pointer, self._noun = c_void_p(), noun
        check(create(*arguments, byref(self.pointer)))
        destroy = library.kjit_close if noun == "context" else getattr(library, f"kjit_{noun}_destroy")
        weakref.finalize(self, destroy, self.pointer).atexit = False  # another thread may be using it then

    def text(self, key: str) -> str:
        value = c_char_p()
        check(getattr(library, f"kjit_{self._noun}_text")(self.pointer, encode(key), byref(value)))
        return os.fsdecode(value.value or b"")

    def number(self, key: str) -> float:
        value = c_double()
        check(getattr(library, f"kjit_{self._noun}_number")(self.pointer, encode(key), byref(value)))
        return value.value
