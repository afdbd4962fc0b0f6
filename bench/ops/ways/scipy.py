"""The compiled loops behind SciPy's `matrix @ x`, which has one thread. Called directly, they allocate nothing."""

from collections.abc import Sequence
from functools import partial

import scipy
from scipy.sparse import _sparsetools

from ..workload import Absent, Array, Entry, SparseWorkload


def _enter(workload: SparseWorkload, function: str, matrix: Sequence[Array]) -> Entry:
    x, y = workload.given, workload.out
    clear, add = partial(y.fill, 0), partial(getattr(_sparsetools, function), y.size, x.size, *matrix, x, y)
    return Entry(lambda: (clear(), add()), {"version": scipy.__version__}, is_interpreted=True)


def rows(workload: SparseWorkload) -> Entry:
    return _enter(workload, "csr_matvec", workload.expand())


def columns(workload: SparseWorkload) -> Entry:
    """As `matrix.T @ x` goes."""
    if not workload.spec.number("trans"):
        raise Absent
    return _enter(workload, "csc_matvec", workload.matrix)
