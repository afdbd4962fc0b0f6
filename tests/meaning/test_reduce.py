"""reduce and gemv."""

import unittest

import numpy as np
import scipy.linalg
from support import DEVICE, FLOATS, INF, IS_LONG, NAN, OpTest

PEERS = {"sum": np.sum, "mean": np.mean, "min": np.min, "max": np.max, "norm": np.linalg.vector_norm}


class Reduce(OpTest):
    def check_fn(self, fn, x, axis=None, **limits):
        spec = f"reduce fn={fn} axis={'all' if axis is None else axis}"
        self.check(spec, PEERS[fn](x.astype(float), axis=axis), x.dtype, x=x, **limits)

    def test_each_fn_over_each_axis(self):
        x = self.random(5, 37, 19)
        for fn in PEERS:
            for axis in [None, 0, 1, -1]:
                self.check_fn(fn, x, axis, floor=8)

    def test_keepdims_leaves_dims_of_one(self):
        x = self.random(3, 4, 5)
        self.check("reduce axis=1 keepdims=1", x.sum(1, keepdims=True), x=x)
        self.check("reduce fn=max keepdims=1", x.max(keepdims=True), x=x)

    def test_one_element_and_none(self):
        for fn, shape, axis in [("sum", (), None), ("norm", (1,), 0), ("max", (7, 1), 1), ("mean", (1, 7), 0)]:
            self.check_fn(fn, self.random(*shape), axis)
        for fn, axis in [("sum", None), ("sum", 0), ("mean", 0), ("norm", 0), ("sum", 1), ("max", 1)]:
            self.check_fn(fn, self.random(0, 3), axis)
        self.check_refused("reduce fn=min", ["least"], x=self.random(0, 3))

    def test_halves_are_summed_widely(self):
        self.check_fn("sum", np.full(50000, 0.1, np.float16))
        self.check_fn("mean", np.full((5000, 3), 60000, np.float16), 0)
        self.check_fn("sum", self.random(1001, dtype=np.float64), floor=30)
        self.check_bf16("reduce axis=0", lambda x: x.sum(0), x=1 + self.random(3001, 5))

    def test_an_expression_is_fused(self):
        x, y = self.random(33, 129), self.random(129)
        self.check("reduce expr='x * y' axis=1", x.astype(float) @ y, floor=8, x=x, y=y)
        self.check("reduce fn=norm expr='x - y'", np.linalg.norm(x.astype(float) - y), x=x, y=y)
        self.check("reduce expr='x > 0'", (x > 0).sum(), ulps=0, x=x)
        self.check("reduce fn=max expr='where(m, x, -inf)'", x[x < 0].max(), ulps=0, m=x < 0, x=x)

    def test_a_long_sum_is_as_accurate_as_numpys(self):
        count = 10**8 if IS_LONG else 10**7
        for x in [self.rng.random(count, np.float32), np.full(count, 0.1, np.float32)]:
            exact = x.sum(dtype=np.float64)
            allowed = max(abs(float(x.sum()) - exact), float(np.spacing(np.float32(exact))))
            self.assertLessEqual(abs(float(self.result("reduce", x=x)) - exact), allowed)

    def test_a_range_runs_at_the_size_of_the_files(self):
        for length in [1, 777]:
            x = self.random(3, length)
            self.check("reduce fn=mean axis=1 shape=3,1..5000", x.astype(float).mean(1), x=x)

    def test_a_mismatch_names_both_sides(self):
        self.check_refused("reduce expr='x * y'", ["[7]", "[9]"], x=self.random(7), y=self.random(9))
        self.check_refused("reduce axis=2", ["axis", "2", "-2"], x=self.random(7, 3))

    @unittest.skipUnless(IS_LONG, "it takes 4 GB")
    def test_past_two_to_the_31_elements(self):
        x = np.zeros(2**31 + 77, np.uint8)
        x[[0, 2**31 - 1, 2**31, -1]] = 1, 2, 4, 8
        self.check("reduce dtype=f32", 15, ulps=0, x=x)


class HardReduce(OpTest):
    def test_nan_and_infinities_follow_numpy(self):
        x = self.random(6, 301)
        x[0, 0] = x[1, -1] = NAN
        x[2, 77] = x[3, 5] = INF
        x[3, 200] = x[4] = -INF
        for fn, axis in [("sum", 1), ("min", 1), ("max", 1), ("norm", 1), ("max", 0), ("norm", 0), ("mean", 0)]:
            x_along = x if axis else x.T.copy()
            self.check(f"reduce fn={fn} axis={axis}", PEERS[fn](x.astype(float), axis=1), floor=16, x=x_along)

    def test_norm_neither_overflows_nor_underflows(self):
        for dtype, sizes in [(np.float32, [1e30, 1e-30, 1e-42, 0]), (np.float64, [1e200, 1e-200, 1e-315, 0])]:
            x = (self.random(5, 3001, dtype=float) * np.array([*sizes, sizes[1]])[:, None]).astype(dtype)
            x[-1, 2000] = sizes[0]
            want = [scipy.linalg.norm(row.astype(float)) for row in x]
            self.check("reduce fn=norm axis=1", want, dtype, floor=0, x=x)
            self.check("reduce fn=norm axis=0", want, dtype, floor=0, x=x.T.copy())

    def test_a_nan_among_zeros_outlasts_a_large_value_in_a_norm(self):
        x = np.zeros((2, 20001), np.float32)
        x[:, 0], x[:, -1] = (1e30, INF), NAN
        self.check("reduce fn=norm axis=1", [NAN, NAN], x=x)

    def test_a_sum_does_not_stall(self):
        x = np.full(2**22 if DEVICE != "cuda" else 2**18, 0.1, np.float32)
        self.check("reduce", x.sum(dtype=float), ulps=4, x=x)
        self.check("reduce axis=0", x.reshape(-1, 4).sum(0, dtype=float), ulps=8, x=x.reshape(-1, 4))


class Gemv(OpTest):
    def test_tall_wide_and_empty_in_both_orientations(self):
        for m, n in [(1, 1), (1001, 3), (3, 10007), (67, 129), (0, 5), (5, 0)]:
            a, x = self.random(m, n), self.random(n)
            self.check("gemv", a.astype(float) @ x, floor=n**0.5, a=a, x=x)
            self.check("gemv ta=1", a.astype(float) @ x, floor=n**0.5, a=a.T.copy(), x=x)

    def test_alpha_and_beta_in_each_dtype(self):
        for dtype in FLOATS:
            a, x, y = (self.random(*shape, dtype=dtype) for shape in [(37, 65), (65,), (37,)])
            want = scipy.linalg.blas.dgemv(-2, a, x, 0.5, y)
            self.check("gemv alpha=-2 beta=0.5", want, dtype, floor=16, a=a, x=x, y=y)
        self.check_bf16("gemv", np.matmul, a=self.random(9, 300), x=self.random(300))

    def test_a_mismatch_names_both_sides(self):
        self.check_refused("gemv", ["7", "9", "a.npy", "x.npy"], a=self.random(3, 7), x=self.random(9))
        self.check_refused("gemv", ["f32", "f64"], a=self.random(3, 7), x=self.random(7, dtype=float))


class HardGemv(OpTest):
    def test_nan_stays_in_its_row_and_y_is_not_read(self):
        a, x, y = self.random(21, 35), self.random(35), np.full(21, NAN, np.float32)
        a[3, 0], a[4, -1], a[20, 7] = NAN, INF, -INF
        self.check("gemv", a.astype(float) @ x, floor=8, a=a, x=x, y=y)
        self.check("gemv ta=1", a.astype(float) @ x, floor=8, a=a.T.copy(), x=x, y=y)
