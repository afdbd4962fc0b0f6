"""MKL's inspector-executor sparse BLAS, with 32-bit indices, on Intel's OpenMP."""

import time
from ctypes import CDLL, Structure, byref, c_char_p, c_int, c_void_p
from functools import cache, partial
from typing import Any

from driver.session import BUILD, THREADS

from ..spec import Spec
from ..workload import Absent, Entry, SparseWorkload
from .loops import enter_loop, pointers

EXPECTED_CALLS = 1_000_000

# From mkl_spblas.h.
NON_TRANSPOSE, TRANSPOSE = 10, 11
GENERAL, SYMMETRIC, TRIANGULAR = 20, 21, 23
LOWER, UPPER = 40, 41
NON_UNIT = 50
MEMORY_AGGRESSIVE = 81
BASE_ZERO = 0
LETTERS = {"f32": "s", "f64": "d"}


class Description(Structure):
    """struct matrix_descr."""

    _fields_ = (("type", c_int), ("mode", c_int), ("diagonal", c_int))


class Version(Structure):
    """MKLVersion."""

    _fields_ = (("numbers", c_int * 4), *((name, c_char_p) for name in ("status", "build", "processor", "platform")))


@cache
def _load() -> Any:
    mkl = CDLL(str(max((BUILD / "mkl/lib").glob("libmkl_rt.so*"))))
    if mkl.MKL_Get_Max_Threads() < THREADS:  # left to itself, it takes one thread a core
        mkl.MKL_Set_Dynamic(0)
    return mkl


def _call(function: str, *args: object) -> None:
    if status := _load()[f"mkl_sparse_{function}"](*args):
        raise SystemExit(f"mkl_sparse_{function} failed with status {status}")


def _describe() -> str:
    _load().MKL_Get_Version(byref(version := Version()))
    major, _, update, patch = version.numbers
    return f"{major}.{update}.{patch} on {_load().MKL_Get_Max_Threads()} threads, for {version.processor.decode()}"


def _enter(workload: SparseWorkload, is_optimised: bool, is_expanded: bool = False) -> Entry:
    spec, handle = workload.spec, c_void_p()
    is_solve, dtype = spec.op == "trsv", spec.keys["dtype"]
    if is_expanded:
        matrix, (offsets, columns, values) = workload.problem.expanded, workload.expand()
        operation, shape, is_upper = NON_TRANSPOSE, GENERAL, workload.problem.is_expanded_upper
    else:
        matrix, (offsets, columns, values) = workload.problem.stored, workload.matrix
        operation = TRANSPOSE if spec.number("trans") else NON_TRANSPOSE
        shape, is_upper = SYMMETRIC if spec.number("symmetric") else GENERAL, spec.keys.get("uplo") == "upper"
    kind = Description(TRIANGULAR if is_solve else shape, UPPER if is_upper else LOWER, NON_UNIT)
    arrays = pointers(offsets, offsets[1:], columns, values)
    _call(f"{LETTERS[dtype]}_create_csr", byref(handle), BASE_ZERO, matrix.m, matrix.n, *arrays)

    facts = {"version": _describe()}
    if is_optimised:
        _call("set_sv_hint" if is_solve else "set_mv_hint", handle, operation, kind, EXPECTED_CALLS)
        _call("set_memory_hint", handle, MEMORY_AGGRESSIVE)
        start_s = time.perf_counter()
        _call("optimize", handle)
        facts["prepare_ms"] = f"{(time.perf_counter() - start_s) * 1e3:.6g}"
    name = "trsv" if is_solve else "mv"
    args = [_load()[f"mkl_sparse_{LETTERS[dtype]}_{name}"], operation, handle, kind]
    return enter_loop(f"mkl_{name}_{dtype}", [*args, *pointers(workload.given, workload.out)], facts)


def optimised(workload: SparseWorkload, is_expanded: bool = False) -> Entry:
    """Another matrix goes first, so that loading MKL and starting its threads are no part of the time to optimise."""
    other = SparseWorkload(Spec(workload.spec.op, workload.named.keys | {"matrix": "stencil5-100"}))
    _enter(other, True, is_expanded).call()
    return _enter(workload, True, is_expanded)


def expanded(workload: SparseWorkload) -> Entry:
    if workload.problem.expanded is workload.problem.stored:
        raise Absent
    return optimised(workload, is_expanded=True)


plain = partial(_enter, is_optimised=False)
