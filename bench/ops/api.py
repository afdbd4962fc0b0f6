"""What ctypes needs of kjit.h."""

from ctypes import Structure, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p


class Argument(Structure):
    """kjit_arg."""

    _fields_ = (("name", c_char_p), ("kind", c_int), ("integer", c_int64), ("real", c_double), ("memory", c_void_p))
    INT, FLOAT, POINTER = 0, 1, 3


def list_arguments(addresses: dict[str, int], **scalars: float) -> tuple[object, c_size_t]:
    """An array of kjit_arg, and its length."""
    listed = [Argument(name.encode(), Argument.POINTER, memory=address) for name, address in addresses.items()]
    for name, value in scalars.items():
        kind = Argument.INT if isinstance(value, int) else Argument.FLOAT
        listed.append(Argument(name.encode(), kind, int(value), value))
    return (Argument * len(listed))(*listed), c_size_t(len(listed))
