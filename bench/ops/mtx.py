"""Usage: python -m ops.mtx write FILE SPEC
       python -m ops.mtx read FILE

SciPy's part in the table of Matrix Market files: it writes them, and it takes turns as mtx/main.c does."""

import io
import json
import sys
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from driver.session import BUILD

from .matrix import SparseProblem
from .spec import Spec

WARM_UP = b"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n"


def write(path: str, text: str) -> None:
    """Real values have all the digits that a double needs."""
    spec = Spec.parse(text)
    stored = SparseProblem(Spec("spmv", {"matrix": spec.keys["matrix"]}), BUILD / "libmatrices.so").stored
    arrays = tuple(map(np.asarray, (stored.values, stored.columns, stored.offsets)))
    matrix = scipy.sparse.csr_array(arrays, (stored.m, stored.n)).tocoo()
    if spec.number("shuffled"):
        order = np.random.default_rng(0).permutation(matrix.nnz)
        matrix = scipy.sparse.coo_array((matrix.data[order], (matrix.row[order], matrix.col[order])), matrix.shape)
    partial = Path(path).with_suffix(".partial.mtx")
    scipy.io.mmwrite(partial, matrix, field=spec.keys["field"], symmetry="general")
    partial.replace(path)


def _status_bytes(key: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition(key)[2].split()[0])


def read(path: str) -> None:
    scipy.io.mmread(io.BytesIO(WARM_UP), spmatrix=False).tocsr()  # so that no import is timed
    before_bytes, start_s = _status_bytes("VmRSS:"), time.perf_counter()
    entries = scipy.io.mmread(path, spmatrix=False)
    turn = {"read_ms": (time.perf_counter() - start_s) * 1e3, "read_bytes": _status_bytes("VmHWM:") - before_bytes}
    csr = entries.tocsr()
    turn |= {"csr_ms": (time.perf_counter() - start_s) * 1e3, "csr_bytes": _status_bytes("VmHWM:") - before_bytes}

    sums = csr @ (1.0 + np.arange(csr.shape[1]) % 13)
    digest = float(np.sum(sums * sums * (1 + np.arange(csr.shape[0]) % 11)))
    print(json.dumps({"version": scipy.__version__, "entries": csr.nnz, "digest": digest, **turn}))


if __name__ == "__main__":
    (write if sys.argv[1] == "write" else read)(*sys.argv[2:])
