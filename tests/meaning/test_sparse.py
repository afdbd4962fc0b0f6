"""spmv and trsv, against SciPy."""

import os
import unittest
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sparse
from scipy.sparse.linalg import spsolve_triangular
from support import DEVICE, INF, NAN, OpTest

DATA = os.environ.get("KJIT_DATA")
GPU_SHAPED = ["threads", "teams", "merge", "ell"]
SPMV_VARIANTS = {"cpu": ["spans", "slices", "panels"], "opencl": ["slices", "merge"], "cuda": GPU_SHAPED}[DEVICE]
TRSV_VARIANTS = {"cpu": ["tiles", "levels"], "opencl": ["tiles"], "cuda": ["levels", "flow"]}[DEVICE]


class SparseTest(OpTest):
    def apply(self, spec, matrix, vector):
        """`matrix` is a file's path, or one of SciPy's, which is given as its three arrays."""
        given, output = ("b", "x") if spec.startswith("trsv") else ("x", "y")
        if isinstance(matrix, Path):
            return self.results(spec, [output], matrix=matrix, **{given: vector})[0]
        arrays = {"matrix_offsets": matrix.indptr, "matrix_columns": matrix.indices, "matrix_values": matrix.data}
        sizes = f"m={matrix.shape[0]} n={matrix.shape[1]}" if output == "y" else ""
        return self.results(f"{spec} {sizes} constant=matrix_values", [output], **arrays, **{given: vector})[0]

    def check_product(self, spec, matrix, operator, x):
        with self.subTest(spec, shape=operator.shape):
            wide, finite = operator.astype(np.float64), np.nan_to_num(x, posinf=0)
            floor = float((abs(wide) @ abs(finite)).max(initial=0))
            self.assert_close(self.apply(spec, matrix, x), wide @ x, x.dtype, floor=floor)


@unittest.skipUnless(DATA, "KJIT_DATA names no folder")
class PublicFiles(SparseTest):
    def test_each_multiplies_as_in_scipy(self):
        paths = [path for path in sorted(Path(DATA, "mtx").glob("*.mtx")) if path.name != "young1c.mtx"]
        self.assertGreater(len(paths), 10)
        for i, path in enumerate(paths):
            matrix = sparse.csr_array(scipy.io.mmread(path))
            self.check_product("spmv", path, matrix, self.random(matrix.shape[1], dtype=np.float64))
            other = "symmetric=1" if scipy.io.mminfo(path)[-1] == "symmetric" else "trans=1"
            x = self.random(matrix.shape[0], dtype=[np.float32, np.float64][i % 2])
            self.check_product(f"spmv {other}", path, matrix.T, x)

    def test_triangles_solve_as_in_scipy(self):
        for name, uplo, trans in ("ani4_amd_chol", "lower", 0), ("ani4_amd_chol", "lower", 1), ("bcsstk13", "upper", 0):
            path = Path(DATA, "mtx", f"{name}.mtx")
            triangle = (sparse.tril if uplo == "lower" else sparse.triu)(scipy.io.mmread(path))
            b = self.random(triangle.shape[0], dtype=np.float64)
            want = spsolve_triangular((triangle.T if trans else triangle).tocsr(), b, lower=(uplo == "lower") != trans)
            got = self.apply(f"trsv uplo={uplo} trans={trans}", path, b)
            self.assert_close(got, want, np.float64, ulps=256, floor=abs(want).max())

    def test_the_complex_one_is_refused(self):
        self.check_refused("spmv", ["young1c.mtx:1:", "complex"], matrix=Path(DATA, "mtx", "young1c.mtx"))


class HardMatrices(SparseTest):
    def test_empty_rows_and_matrices(self):
        for shape in (0, 0), (0, 3), (3, 0), (70, 5):
            matrix = sparse.csr_array(shape, dtype=np.float32)
            self.check_product("spmv", matrix, matrix, self.random(shape[1]))
        self.assertEqual(self.apply("trsv", sparse.csr_array((0, 0)), np.zeros(0)).shape, (0,))
        self.assert_close(self.apply("trsv unit=1", sparse.csr_array((3, 3)), np.ones(3)), np.ones(3), np.float64)

    def test_one_row_with_half_the_entries_does_not_stall(self):
        n = 30000
        matrix = sparse.vstack([sparse.eye_array(n), np.full((1, n), 0.1)], format="csr", dtype=np.float32)
        for variant in SPMV_VARIANTS:
            got = self.apply(f"spmv variant={variant}", matrix, np.ones(n, np.float32))
            self.assert_close(got, np.append(np.ones(n), n * float(np.float32(0.1))), ulps=64, floor=0)

    @unittest.skipIf(DEVICE == "cuda", "the variant is for CPUs")
    def test_panels_of_a_matrix_too_wide_for_one_tile(self):
        shape = 70000, 300000  # at this height a tile has 65,536 columns
        places = [np.random.default_rng(size).integers(size, size=20000) for size in shape]
        matrix = sparse.csr_array((self.random(20000, dtype=np.float64), places), shape)
        self.check_product("spmv variant=panels HEIGHT=65536", matrix, matrix, self.random(shape[1], dtype=np.float64))

    def test_infinities_reach_only_their_rows_and_stored_zeros_meet_them(self):
        matrix = sparse.diags_array([1.0, 2.0, 3.0], offsets=[-1, 0, 2], shape=(200, 200), format="lil")
        matrix[100, 102] = 0
        matrix = matrix.tocsr()
        matrix.data[matrix.indptr[50]] = -0.0
        x = self.random(200, dtype=np.float64)
        x[[0, 49, 102]] = NAN, INF, INF
        for variant in SPMV_VARIANTS:
            self.check_product(f"spmv variant={variant}", matrix, matrix, x)

    def test_a_chain_solves_and_nan_passes_down_it(self):
        matrix = sparse.diags_array([-1.0, 1.0], offsets=[-1, 0], shape=(300, 300), format="csr")
        b = np.ones(300)
        b[250] = np.array(0xFFF5A5A5A5A5A5A5, np.uint64).view(np.float64)  # what `flow` takes as not yet solved
        for variant in TRSV_VARIANTS:
            self.assert_close(self.apply(f"trsv variant={variant}", matrix, b), np.cumsum(b), np.float64)
