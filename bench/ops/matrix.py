"""The arrays of a sparse problem, for CPUs and GPUs alike, with no need of NumPy.

A table's spec names its matrix: `matrix=ani4` is the pattern of a public file, and `matrix=stencil7-64` is generated.
The values are random either way, so that no contender gains from repeated ones and every triangle has good pivots."""

from __future__ import annotations

import os
from array import array
from ctypes import CDLL, Structure, byref, c_bool, c_int32, c_void_p
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from pathlib import Path

from driver.data import data_path

from .spec import MATRIX_ARRAYS, Spec

# Of |want| + rms. A lost term is outside them, and for f64 so is a value narrowed to f32.
TOLERANCES = {"f32": 1e-4, "f64": 1e-11}
STENCIL_RANKS = {5: 2, 7: 3, 27: 3}  # by the number of points


class Csr(Structure):
    """matrices.c's."""

    _fields_ = (("m", c_int32), ("n", c_int32), ("offsets", c_void_p), ("columns", c_void_p), ("values", c_void_p))


def address(items: array[int] | array[float]) -> c_void_p:
    """Null if there are none."""
    return c_void_p(items.buffer_info()[0] if items else None)


@dataclass(frozen=True)
class Matrix:
    m: int
    n: int
    offsets: array[int]
    columns: array[int]
    values: array[float]

    @classmethod
    def blank(cls, m: int, n: int, count: int = 0) -> Matrix:
        return cls(m, n, array("i", [0]) * (m + 1), array("i", [0]) * count, array("d", [0]) * count)

    @property
    def arrays(self) -> dict[str, array[int] | array[float]]:
        return dict(zip(MATRIX_ARRAYS, (self.offsets, self.columns, self.values), strict=True))

    @property
    def _as_parameter_(self) -> object:
        return byref(Csr(self.m, self.n, *map(address, self.arrays.values())))


class SparseProblem:
    """In f64, whatever the dtype. A symmetric matrix is stored as its lower triangle."""

    def __init__(self, named: Spec, library: Path) -> None:
        self._library, keys = CDLL(str(library)), dict(named.keys)
        pattern = self._find_pattern(keys.pop("matrix"))
        is_solve, is_upper = named.op == "trsv", keys.get("uplo") == "upper"
        self._is_symmetric, is_transposed = bool(named.number("symmetric")), bool(named.number("trans"))

        self.stored = pattern
        if is_solve or self._is_symmetric:
            self.stored = self._make("triangle", pattern.m, pattern, is_upper)
        self._library.bench_fill_matrix(self._is_symmetric, is_solve, self.stored)

        self.expanded = self.stored  # the same operator with neither `trans` nor `symmetric`
        if self._is_symmetric:
            self._library.bench_fill_matrix(True, False, pattern)
            self.expanded = pattern
        elif is_transposed:
            self.expanded = Matrix.blank(pattern.n, pattern.m, len(self.stored.columns))
            self._library.bench_transpose(self.stored, self.expanded)
        self.is_expanded_upper = is_upper != is_transposed

        sizes = {"n": pattern.n} if is_solve else {"m": pattern.m, "n": pattern.n}
        counts = {key: str(size) for key, size in (sizes | {"nnz": len(self.stored.columns)}).items()}
        self.spec = replace(named, keys=counts | {"dtype": "f64", "index": "i32"} | keys)  # as kjit takes it

    def draw_vectors(self) -> tuple[array[float], array[float]]:
        """A run's input, and its right output."""
        given, want = array("d", [0.0]) * self.expanded.n, array("d", [0.0]) * self.expanded.m
        self._library.bench_fill_vector(len(given), address(given))
        if self.spec.op == "trsv":
            self._library.bench_solve(self.expanded, self.is_expanded_upper, address(given), address(want))
        else:
            self._library.bench_multiply(self.expanded, address(given), address(want))
        return given, want

    def write(self, path: Path) -> None:
        """For the command line to tune on."""
        self._library.bench_write.restype = c_bool
        if not self._library.bench_write(self.stored, self._is_symmetric, os.fsencode(path)):
            raise OSError(f"could not write {path}")

    def _find_pattern(self, name: str) -> Matrix:
        kind, _, size = name.partition("-")
        if not size.isdigit():
            return _read_pattern(data_path(f"mtx/{name}.mtx"))
        if kind.startswith("stencil"):
            points = int(kind.removeprefix("stencil"))
            return self._make("stencil", int(size) ** STENCIL_RANKS[points], points, int(size))
        return self._make(kind, int(size))

    def _make(self, kind: str, rows: int, *args: object) -> Matrix:
        make = self._library[f"bench_{kind}"]
        make(*args, counted := Matrix.blank(rows, rows))
        make(*args, matrix := Matrix.blank(rows, rows, counted.offsets[-1]))
        return matrix


def _read_pattern(path: Path) -> Matrix:
    """With any mirror images. kjit's own reader is a contender, and so has no say in the workloads."""
    banner, *lines = path.read_text().splitlines()
    (m, n), *entries = (map(int, line.split()[:2]) for line in lines if line.strip() and not line.startswith("%"))
    rows: list[set[int]] = [set() for _ in range(m)]
    for row, column in entries:
        rows[row - 1].add(column - 1)
        if "general" not in banner:
            rows[column - 1].add(row - 1)
    columns = array("i", chain.from_iterable(map(sorted, rows)))
    return Matrix(m, n, array("i", accumulate(map(len, rows), initial=0)), columns, array("d", [0]) * len(columns))
