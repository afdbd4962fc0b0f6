"""conv2d and pool2d."""

import numpy as np
import torch.nn.functional as F
from support import DEVICE, FLOATS, INF, NAN, OpTest, wide


def channels_last(array):
    return np.asarray(array).transpose(0, 2, 3, 1).copy()


def keys(**settings):
    """PyTorch's arguments as a spec has them."""
    pairs = {"pad" if key == "padding" else key: value for key, value in settings.items()}
    return " ".join(f"{k}={v[0]} {k}_w={v[1]}" if isinstance(v, tuple) else f"{k}={v}" for k, v in pairs.items())


def convolve(x, weights, **settings):
    return F.conv2d(wide(x), wide(weights), **settings)


class Conv2d(OpTest):
    def test_geometry_in_both_layouts(self):
        for shape, filter_shape, settings in [
            ((1, 1, 1, 1), (1, 1, 1, 1), {}),
            ((2, 3, 13, 17), (5, 3, 3, 2), {}),
            ((1, 3, 23, 19), (17, 3, 7, 7), {"stride": 2, "padding": 3}),
            ((2, 5, 11, 14), (7, 5, 3, 3), {"stride": (2, 1), "padding": (0, 4), "dilation": (1, 3)}),
            ((1, 6, 9, 9), (9, 2, 3, 3), {"groups": 3, "padding": 1}),
            ((2, 19, 9, 21), (19, 1, 3, 3), {"groups": 19, "padding": 1}),
            ((1, 3, 9, 9), (6, 1, 3, 3), {"groups": 3, "dilation": 2}),
            ((0, 3, 5, 5), (4, 3, 3, 3), {}),
        ]:
            x, weights = self.random(*shape), self.random(*filter_shape)
            spec, want = f"conv2d {keys(**settings)}", convolve(x, weights, **settings)
            self.check(spec, want, floor=16, x=x, filter=weights)
            self.check(f"{spec} layout=nhwc", channels_last(want), floor=16, x=channels_last(x), filter=weights)

    def test_a_wide_dilation_of_many_channels_needs_no_reference(self):
        x, weights = self.random(1, 300, 19, 37), self.random(3, 300, 3, 3)
        for settings in [{"dilation": 18, "padding": 18}, {"dilation": (24, 1), "padding": (24, 1), "stride": (2, 1)}]:
            spec = f"conv2d {keys(**settings)} {'variant=direct' if DEVICE == 'cpu' else ''}"
            want = convolve(x, weights, **settings)
            self.check(spec, want, floor=256, x=x, filter=weights)
            self.check(f"{spec} layout=nhwc", channels_last(want), floor=256, x=channels_last(x), filter=weights)

    def test_filter_layouts(self):
        x, weights = self.random(1, 3, 8, 9), self.random(5, 3, 2, 4)
        for layout, axes in [("ohwi", (0, 2, 3, 1)), ("hwio", (2, 3, 1, 0))]:
            stored = weights.transpose(axes).copy()
            self.check(f"conv2d filter_layout={layout}", convolve(x, weights), floor=8, x=x, filter=stored)

    def test_transforms_give_the_same(self):
        for variant, window in [("winograd", 3), ("fft", 7)]:
            x, weights = self.random(2, 5, 19, 21), self.random(6, 5, window, window)
            spec = f"conv2d pad=1 variant={variant} constant=filter"
            self.check(spec, convolve(x, weights, padding=1), floor=32, x=x, filter=weights)

    def test_a_bias_is_along_the_channels(self):
        x, weights, bias, skip = (self.random(*shape) for shape in [(2, 3, 7, 7), (7, 3, 3, 3), (7,), (2, 7, 7, 7)])
        spec, want = "conv2d pad=1 epilogue='relu(acc + bias + skip)'", convolve(x, weights, bias=wide(bias), padding=1)
        want = F.relu(want + wide(skip))
        self.check(spec, want, floor=8, x=x, filter=weights, bias=bias, skip=skip)
        x, skip = channels_last(x), channels_last(skip)
        self.check(f"{spec} layout=nhwc", channels_last(want), floor=8, x=x, filter=weights, bias=bias, skip=skip)

    def test_each_dtype(self):
        for dtype in FLOATS[1:]:
            x, weights = self.random(1, 9, 7, 9, dtype=dtype), self.random(5, 9, 3, 3, dtype=dtype)
            self.check("conv2d", convolve(x, weights), dtype, floor=4, x=x, filter=weights)
        self.check_bf16("conv2d", convolve, x=self.random(1, 9, 7, 9), filter=self.random(5, 9, 3, 3))

    def test_a_range_runs_at_the_size_of_the_files(self):
        x, weights = self.random(2, 3, 9, 21), self.random(5, 3, 3, 3)
        self.check("conv2d shape=1..4,3,3..32,3..32", convolve(x, weights), floor=8, x=x, filter=weights)

    def test_a_stride_over_a_range_leaves_part_of_a_tile(self):
        x, weights = self.random(1, 3, 5, 33), self.random(5, 3, 3, 3)  # 27, 28 and 55 give whole tiles of 14
        want = convolve(x, weights, stride=2, padding=1)
        self.check("conv2d shape=1,3,5,27..55 stride=2 pad=1", want, floor=8, x=x, filter=weights)

    def test_a_mismatch_names_both_sides(self):
        x = self.random(1, 7, 5, 5)
        self.check_refused("conv2d", ["7", "9"], x=x, filter=self.random(2, 9, 3, 3))
        self.check_refused("conv2d", ["6", "5"], x=x, filter=self.random(2, 7, 6, 3))
        self.check_refused("conv2d groups=7", ["7", "9"], x=x, filter=self.random(9, 1, 3, 3))
        self.check_refused("conv2d", ["f32", "f64"], x=x, filter=self.random(2, 7, 3, 3, dtype=float))


class HardConv2d(OpTest):
    def test_nan_and_infinities_reach_only_their_windows(self):
        x = self.random(2, 4, 9, 11)
        x[0, 0, 0, 0], x[0, 3, 5, 10], x[1, 2, 8, 4] = NAN, INF, -INF
        for groups in [1, 4]:
            weights = self.random(4, 4 // groups, 3, 3)
            spec, want = f"conv2d pad=1 transforms=0 groups={groups}", convolve(x, weights, padding=1, groups=groups)
            self.check(spec, want, floor=8, x=x, filter=weights)
            self.check(f"{spec} layout=nhwc", channels_last(want), floor=8, x=channels_last(x), filter=weights)


class Pool2d(OpTest):
    def test_geometry_in_both_layouts(self):
        for shape, window, settings in [
            ((1, 1, 1, 1), 1, {}),
            ((2, 3, 13, 17), (2, 3), {}),
            ((1, 19, 9, 35), 3, {"stride": 2, "padding": 1}),
            ((2, 5, 7, 7), (7, 4), {"stride": (1, 3), "padding": (0, 2)}),
            ((0, 3, 4, 4), 2, {}),
        ]:
            x, spec = self.random(*shape) - 3, f"pool2d {keys(window=window, **settings)}"
            self.check(spec, F.max_pool2d(wide(x), window, **settings), ulps=0, x=x)
            want = F.avg_pool2d(wide(x), window, **settings)
            self.check(f"{spec} fn=mean layout=nhwc", channels_last(want), x=channels_last(x))

    def test_padding_may_be_left_out_of_a_mean(self):
        x = self.random(1, 3, 9, 10)
        want = F.avg_pool2d(wide(x), 3, 2, 1, count_include_pad=False)
        self.check("pool2d fn=mean window=3 stride=2 pad=1 counts_pad=0", want, x=x)

    def test_a_stride_that_equals_the_windows_height_is_for_both_ways(self):
        x = self.random(1, 2, 9, 10)
        self.check("pool2d window=2 window_w=3 stride=2", F.max_pool2d(wide(x), (2, 3), 2), ulps=0, x=x)

    def test_each_dtype(self):
        for dtype in FLOATS[1:]:
            x = (60000 + 1000 * self.random(1, 3, 9, 10)).astype(dtype)
            self.check("pool2d fn=mean window=3", F.avg_pool2d(wide(x), 3), dtype, x=x)
        self.check_bf16("pool2d window=2", lambda x: F.max_pool2d(wide(x), 2), x=self.random(1, 3, 9, 10))

    def test_a_mismatch_names_both_sides(self):
        self.check_refused("pool2d window=7", ["7", "5"], x=self.random(1, 1, 5, 5))
        self.check_refused("pool2d window=3 pad=2", ["3", "2"], x=self.random(1, 1, 5, 5))


class HardPool2d(OpTest):
    def test_nan_wins_and_padding_never_does(self):
        x = self.random(1, 5, 9, 35)
        x[0, 0, 0, 0], x[0, 1, 3, 17], x[0, 2], x[0, 3, 4, 4], x[0, 4] = NAN, NAN, -INF, INF, -3e38
        spec, want = "pool2d window=3 stride=2 pad=1", F.max_pool2d(wide(x), 3, 2, 1)
        self.check(spec, want, ulps=0, x=x)
        self.check(f"{spec} layout=nhwc", channels_last(want), ulps=0, x=channels_last(x))
        self.check(f"{spec} fn=mean", F.avg_pool2d(wide(x[:, :4]), 3, 2, 1), x=x[:, :4])
