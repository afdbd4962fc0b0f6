"""cuBLAS and cuBLASLt."""

from ctypes import Structure, byref, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p, sizeof
from functools import partial
from typing import NamedTuple

from ..match.device import Arrays, Launch
from ..match.field import Entry, Field
from ..problem import Problem
from .kjit import fastest_with_epilogue
from .library import DATA_TYPES, Library

WORKSPACE_BYTES = 256 << 20  # eight times what NVIDIA advises for Hopper
MOST_CANDIDATES = 64

# From cublas_api.h and cublasLt.h.
COMPUTE_32F = 68  # never TF32, in the default math mode
GEMM_DEFAULT = -1
DESC_TRANSA, DESC_TRANSB = 3, 4
PREF_MAX_WORKSPACE_BYTES = 1

ONE, ZERO = byref(c_float(1)), byref(c_float(0))


class Heuristic(Structure):
    """cublasLtMatmulHeuristicResult_t."""

    _fields_ = (
        ("algo", c_uint64 * 8),
        ("workspace_bytes", c_size_t),
        ("state", c_int),
        ("waves", c_float),
        ("reserved", c_int * 4),
    )


class Matrix(NamedTuple):
    """A row-major array as cuBLAS sees it: its transpose, column-major and without padding."""

    rows: int
    columns: int
    operation: int = 0  # cublasOperation_t: 1 transposes


def transposed(problem: Problem) -> tuple[Matrix, Matrix, Matrix]:
    """b, a and c, since cuBLAS is asked for c' = b' a'."""
    m, n, k, ta, tb = (int(problem.keys.get(key, 0)) for key in ("m", "n", "k", "ta", "tb"))
    return Matrix(k, n, 1) if tb else Matrix(n, k), Matrix(m, k, 1) if ta else Matrix(k, m), Matrix(n, m)


def gemm(field: Field) -> Entry:
    cublas = Library("cublas")
    handle = cublas.create("cublasCreate_v2")
    workspace = c_void_p(field.device.allocate(WORKSPACE_BYTES))
    cublas("cublasSetStream_v2", handle, field.device.stream)  # first, as it resets the workspace
    cublas("cublasSetWorkspace_v2", handle, workspace, c_size_t(WORKSPACE_BYTES))
    b, a, c = transposed(field.problem)
    kind, k = DATA_TYPES[field.problem.keys["dtype"]], int(field.problem.keys["k"])

    def bind(arrays: Arrays) -> Launch:
        b_args, a_args, c_args = (
            (c_void_p(arrays[name]), kind, each.rows) for name, each in zip("bac", (b, a, c), strict=True)
        )
        shape = (b.operation, a.operation, c.rows, c.columns, k)
        args = (handle, *shape, ONE, *b_args, *a_args, ZERO, *c_args, COMPUTE_32F, GEMM_DEFAULT)
        return partial(cublas, "cublasGemmEx", *args)

    return fastest_with_epilogue(field, [field.enter(bind, version=cublas.version("cublasGetProperty"))])


def lt(field: Field) -> Entry:
    """The fastest of all the algorithms that the heuristic offers."""
    cublas = Library("cublasLt")
    handle, version = cublas.create("cublasLtCreate"), cublas.version("cublasLtGetProperty")
    workspace, workspace_bytes = c_void_p(field.device.allocate(WORKSPACE_BYTES)), c_size_t(WORKSPACE_BYTES)
    matrices, kind = transposed(field.problem), DATA_TYPES[field.problem.keys["dtype"]]
    b, a, c = (
        cublas.create("cublasLtMatrixLayoutCreate", kind, c_uint64(rows), c_uint64(columns), c_int64(rows))
        for rows, columns, _ in matrices
    )

    def configure(function: str, subject: c_void_p, attribute: int, value: c_int | c_size_t) -> None:
        cublas(function, subject, attribute, byref(value), c_size_t(sizeof(value)))

    product = cublas.create("cublasLtMatmulDescCreate", COMPUTE_32F, DATA_TYPES["f32"])
    configure("cublasLtMatmulDescSetAttribute", product, DESC_TRANSA, c_int(matrices[0].operation))
    configure("cublasLtMatmulDescSetAttribute", product, DESC_TRANSB, c_int(matrices[1].operation))
    preference = cublas.create("cublasLtMatmulPreferenceCreate")
    configure("cublasLtMatmulPreferenceSetAttribute", preference, PREF_MAX_WORKSPACE_BYTES, workspace_bytes)
    offers, count = (Heuristic * MOST_CANDIDATES)(), c_int()
    cublas("cublasLtMatmulAlgoGetHeuristic", handle, product, b, a, c, c, preference, len(offers), offers, byref(count))

    def bind(offer: Heuristic, arrays: Arrays) -> Launch:
        b_at, a_at, c_at = (c_void_p(arrays[name]) for name in "bac")
        args = (handle, product, ONE, b_at, b, a_at, a, ZERO, c_at, c, c_at, c, offer.algo, workspace, workspace_bytes)
        return partial(cublas, "cublasLtMatmul", *args, field.device.stream)

    entries = [
        field.enter(partial(bind, offer), version=version, config=f"the heuristic's choice {rank}")
        for rank, offer in enumerate(offers[: count.value], 1)
        if offer.state == 0
    ]
    return fastest_with_epilogue(field, entries)
