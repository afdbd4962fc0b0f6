"""The streams of streams.c. Each takes its inputs, its output and their length."""

from ctypes import CDLL, c_size_t, c_void_p
from functools import partial

from driver.session import BUILD

from ..workload import Entry, Workload


def _enter(function: str, workload: Workload) -> Entry:
    arrays = [c_void_p(array.ctypes.data) for array in (*workload.inputs.values(), workload.out)]
    stream = CDLL(str(BUILD / "libstreams.so"))[function]
    version = f"the fastest of a copy, a triad and a read, each of {workload.inputs['x'].nbytes >> 20} MiB an array"
    return Entry(partial(stream, *arrays, c_size_t(workload.inputs["x"].size)), {"version": version})


copy, triad, read = (partial(_enter, f"bench_{name}") for name in ("copy", "triad", "read"))
