"""LIBXSMM's transpose, on OpenMP's threads."""

from ctypes import CDLL, c_void_p
from functools import partial

from driver.session import BUILD

from ..workload import Entry, Workload

LIBRARY = (BUILD / "peers/lib/libxsmmext.so").resolve()


def transpose(workload: Workload) -> Entry:
    """It is column-major, so the sizes change places."""
    x = workload.inputs["x"]
    m, n = x.shape
    arrays = (c_void_p(each.ctypes.data) for each in (workload.out, x))
    call = partial(CDLL(str(LIBRARY)).libxsmm_otrans_omp, *arrays, x.itemsize, n, m, n, m)
    return Entry(call, {"version": LIBRARY.name.partition(".so.")[2]})
