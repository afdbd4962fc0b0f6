import unittest

import numpy as np
import scipy.special
import torch.nn.functional as F
from support import FLOATS, INF, IS_LONG, NAN, OpTest, wide

ACTIVATIONS = {
    "relu(x)": F.relu,
    "sigmoid(x)": F.sigmoid,
    "tanh(x)": F.tanh,
    "swish(x)": F.silu,
    "gelu(x)": lambda x: x * scipy.special.ndtr(x),
}


def table(expressions):
    """One map with a row for each expression, since compiling is slow: its spec, and the operand that picks the row."""
    text = "".join(f"({expression}) if row == {i} else " for i, expression in enumerate(expressions))
    return f"map expr='{text}0'", np.arange(len(expressions), dtype=np.uint8)[:, None]


class Map(OpTest):
    def test_operands_broadcast_as_in_numpy(self):
        pairs = [
            ((3, 1, 37), (5, 1)),
            ((1,), (7, 3)),
            ((), (5,)),
            ((), ()),
            ((1, 1), (1,)),
            ((0, 3), (3,)),
            ((2, 0), (2, 1)),
        ]
        for x_shape, y_shape in pairs:
            x, y = self.random(*x_shape), self.random(*y_shape)
            self.check("map expr='a * x + y' a=2.5", 2.5 * x + y, x=x, y=y)

    def test_each_float_dtype_is_kept(self):
        for dtype in FLOATS:
            x, y = self.random(1001, dtype=dtype), self.random(1001, dtype=dtype)
            self.check("map expr='x * y + 1'", wide(x) * wide(y) + 1, dtype, x=x, y=y)
        self.check_bf16("map expr='x * y + 1'", lambda x, y: x * y + 1, x=self.random(67), y=self.random(67))

    def test_the_usual_math(self):
        peers = {f"{name}(x)": getattr(np, name) for name in ["exp", "log", "log2", "log1p", "expm1", "sqrt"]}
        peers |= {f"{name}(x)": getattr(np, name) for name in ["sin", "cos", "tan", "abs", "floor", "ceil", "round"]}
        peers |= {"erf(x)": scipy.special.erf, "rsqrt(x)": lambda x: x**-0.5, "x ** 1.5": lambda x: x**1.5}
        peers |= {"x % 0.75": lambda x: x % 0.75, "x // -0.75": lambda x: x // -0.75, "x ** 3": lambda x: x**3}
        spec, row = table(peers)
        for dtype in FLOATS[:2]:
            x = np.append(3 * self.random(500), [0.5, 1.5, 2.5, -0.5, 0]).astype(dtype)
            self.check(spec, [peer(x.astype(float)) for peer in peers.values()], dtype, floor=0, x=x, row=row)

    def test_where_takes_a_mask_of_bools(self):
        x, y = self.random(5, 33), self.random(33)
        for mask in [self.random(5, 33) > 0, self.random(5, 1) > 0]:
            self.check("map expr='where(mask, x, y)'", np.where(mask, x, y), ulps=0, mask=mask, x=x, y=y)
        self.check("map expr='where(mask, x, -inf)'", np.where(mask, x, -INF), ulps=0, mask=mask, x=x)

    def test_integers_wrap_and_divide_as_in_numpy(self):
        for dtype in [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64]:
            x, y = self.rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 131), dtype, endpoint=True)
            y[:3] = 0, 1, 7
            peers = {"x + y": x + y, "x * y": x * y, "x // y": x // y, "x % y": x % y, "x ^ ~y": x ^ ~y}
            peers |= {"max(x, y)": np.maximum(x, y), "x < y": (x < y).astype(dtype), "x >> 3": x >> 3, "abs(x)": abs(x)}
            spec, row = table(peers)
            self.check(spec, list(peers.values()), dtype, x=x, y=y, row=row.astype(dtype))

    def test_u64_is_refused_since_integers_are_computed_as_i64(self):
        self.check_refused("map expr='x // 3'", ["u64", "i64"], x=np.array([2**63], np.uint64))

    def test_dtypes_promote_as_in_numpy(self):
        for pair in ["i1 u1", "i2 i4", "u4 i4", "u1 f2", "i2 f2", "i4 f4", "f2 f4", "f4 f8"]:
            x, y = (self.rng.integers(0, 100, 19).astype(dtype) for dtype in pair.split())
            self.check("map expr='x - y'", x - y, (x - y).dtype, ulps=0, x=x, y=y)

    def test_a_real_result_of_integers_is_f64(self):
        x, y = np.array([1, -7, 2**31 - 1, 0, 5], np.int32), np.array([3, 2, 7, 0, 0], np.int32)
        self.check("map expr='x / y'", x / y, np.float64, ulps=1, floor=0, x=x, y=y)
        self.check("map expr='x * a' a=0.1", x * 0.1, np.float64, ulps=1, floor=0, x=x)
        self.check("map expr='x + a' a=3", x + 3, np.int32, x=x)

    def test_files_in_fortran_order_mean_the_same(self):
        x, y = self.random(9, 31).T, self.random(31, 9)
        self.check("map expr='x - y'", x - y, x=x, y=y)

    def test_a_range_runs_at_the_size_of_the_files(self):
        for rows in [1, 37]:
            x, y = self.random(rows, 5), self.random(5)
            self.check("map expr='x + y' shape=1..64,5", x + y, x=x, y=y)
        self.check("map expr='x + y' shape0=1..64", x + y, x=x, y=y)
        self.check_refused("map expr='x + y' shape=1..16,5", ["37", "16"], x=x, y=y)

    def test_a_mismatch_names_both_sides(self):
        x = self.random(3, 4)
        self.check_refused("map expr='x + y'", ["[3, 4]", "[5]"], x=x, y=self.random(5))
        self.check_refused("map expr='x' shape=3,5", ["[3, 4]", "[3, 5]"], x=x)
        self.check_refused("map expr='x' x_dtype=f64", ["f32", "f64"], x=x)

    @unittest.skipUnless(IS_LONG, "it takes 6 GB")
    def test_past_two_to_the_31_elements(self):
        x = np.resize(np.arange(251, dtype=np.uint8), 2**31 + 77)
        out = self.result("map expr='x + 1'", x=x)
        out -= 1
        self.assertTrue(np.array_equal(out, x))


class HardMap(OpTest):
    def test_activations_neither_overflow_nor_lose_a_nan(self):
        spec, row = table(ACTIVATIONS)
        x = np.array([0, 1e-40, 1e-20, 0.3, 5, 20, 88, 89, 200, 1e4, 1e30, 3e38, NAN], np.float32)
        x = np.concatenate([x, -x, [INF]], dtype=np.float32)
        self.check(spec, [np.asarray(peer(wide(x))) for peer in ACTIVATIONS.values()], x=x, row=row)

    def test_nan_and_infinities_follow_numpy(self):
        x, y = (grid.ravel() for grid in np.meshgrid(*2 * [np.array([NAN, INF, -INF, 0, -2, 3], np.float32)]))
        peers = {"min(x, y)": np.minimum(x, y), "max(x, y)": np.maximum(x, y), "x / y": x / y, "x * y": x * y}
        peers |= {"x < y": x < y, "x != y": x != y, "x >= y": x >= y, "where(x, y, 1)": np.where(x, y, 1)}
        peers |= {"exp(x)": np.exp(x), "log(x)": np.log(x), "sqrt(x)": np.sqrt(x), "tanh(x)": np.tanh(x)}
        spec, row = table(peers)
        self.check(spec, list(peers.values()), x=x, y=y, row=row)
