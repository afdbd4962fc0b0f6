"""Where an array's elements lie, as DLPack tells it."""

import struct
from collections.abc import Mapping
from ctypes import PYFUNCTYPE, c_char, c_char_p, c_int64, c_void_p, py_object, pythonapi
from typing import Any, NamedTuple

from ._library import Array, encode

HOST = -1

DTYPE_NAMES = {
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
}
DTYPES = {name: word for word, name in DTYPE_NAMES.items()} | {"bool": "u8"}
ITEM_BYTES = {word: int(word.lstrip("bfiu")) // 8 for word in DTYPE_NAMES}


def dtype_word(dtype: object) -> str | None:
    """How a spec spells a dtype of NumPy's or PyTorch's."""
    return DTYPES.get(getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch."))


class Form(NamedTuple):
    """All about an array that bears on its problem, but for its alignment."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in elements; None if it is dense
    gpu: int  # or HOST
    is_read_only: bool


class View(NamedTuple):
    form: Form
    address: int
    array: Any
    capsule: object = None  # which keeps the memory


_capsule_name = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))
_capsule_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))

_VERSIONED = struct.Struct("IIPPQ")  # the version, two pointers of the producer's, and flags
_TENSOR = struct.Struct("PiiiBBHPPQ")
_Header = c_char * (_VERSIONED.size + _TENSOR.size)
_DLPACK_DTYPES = {
    (code, bits, 1): f"{letters}{bits}"
    for code, letters in {0: "i", 1: "u", 2: "f", 4: "bf", 6: "u"}.items()
    for bits in (8, 16, 32, 64)
    if f"{letters}{bits}" in DTYPE_NAMES
}
_IS_ON_GPU = {1: False, 2: True, 3: False, 13: True}  # host, CUDA, pinned and managed memory


def view_of_capsule(array: object, capsule: object) -> View:
    """The capsule is not consumed, so its own destructor releases the array."""
    name = _capsule_name(capsule)
    header, start, flags = _Header.from_address(_capsule_pointer(capsule, name)), 0, 0
    if name == b"dltensor_versioned":
        start, flags = _VERSIONED.size, _VERSIONED.unpack_from(header)[-1]
    data, device, index, rank, code, bits, lanes, shape, strides, offset = _TENSOR.unpack_from(header, start)
    if (code, bits, lanes) not in _DLPACK_DTYPES:
        raise BufferError(f"kjit has no dtype like {getattr(array, 'dtype', 'its own')}")
    if device not in _IS_ON_GPU:
        raise BufferError(f"it is in neither host nor CUDA memory (DLPack's device type {device})")

    numbers = c_int64 * rank
    form = Form(
        _DLPACK_DTYPES[code, bits, lanes],
        tuple(numbers.from_address(shape)[:]) if rank else (),
        tuple(numbers.from_address(strides)[:]) if rank and strides else None,
        index if _IS_ON_GPU[device] else HOST,
        bool(flags & 1),
    )
    return View(form, data + offset, array, capsule)


def describe(views: Mapping[str, View], with_addresses: bool = True) -> tuple[object, int]:
    """An array of kjit_array, and its length."""
    arrays = (Array * len(views))()
    for array, (name, view) in zip(arrays, views.items(), strict=True):
        form, numbers = view.form, c_int64 * len(view.form.shape)
        array.name, array.dtype, array.rank = encode(name), form.dtype.encode(), len(form.shape)
        array.shape, array.strides = numbers(*form.shape), numbers(*form.strides) if form.strides else None
        array.data, array.is_on_device = view.address if with_addresses else None, form.gpu != HOST
    return arrays, len(arrays)
