"""A problem's arrays, which are the same in every process, and how a result is judged."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from driver.session import BUILD

from .matrix import TOLERANCES, SparseProblem
from .spec import BIAS_RELU, EPS, MATRIX_ARRAYS, SPARSE_VECTORS, Shape, Spec

Array = Any

PAGE_BYTES = 4096
SAMPLED_ROWS = 32
SAMPLED_PIXELS = 200
TOLERANCE = 1e-4  # of |want| + rms. A lost term is outside it, and so are operands narrowed to TF32 or bf16


class Absent(Exception):
    """A way has nothing to offer for this problem."""


@dataclass(frozen=True)
class Entry:
    """A contender, ready to be timed."""

    call: Callable[[], object]  # one whole computation, complete on return
    facts: dict[str, str]  # version, and whatever it chose
    fetch: Callable[[], object] = lambda: None  # brings a result that is elsewhere to the workload's `out`
    is_interpreted: bool = False  # then the time of the same call on tiny arrays is taken off
    repeat: Callable[[int], object] | None = None  # makes so many calls from C


class Workload:
    tolerance = TOLERANCE
    poison = math.nan  # what `out` holds before a turn

    def __init__(self, spec: Spec) -> None:
        self.spec, self._random = spec, np.random.default_rng(0)
        self._rooms: list[Array] = []
        self.inputs = {name: self._fill(name, shape) for name, shape in spec.inputs.items()}
        self.out = self.allocate(spec.output[1])
        self._sample, self._want = self._refer()

    def allocate(self, shape: Shape, dtype: Any = np.float32) -> Array:
        """An array that lives as long as the workload. Each starts a page, so all contenders' are placed alike."""
        self._rooms.append(room := np.empty(math.prod(shape) + PAGE_BYTES // 4, dtype))
        return room[-room.ctypes.data % PAGE_BYTES // room.itemsize :][: math.prod(shape)].reshape(shape)

    def check(self) -> None:
        """Exits unless all of `out` is written, and a sample of it agrees with double precision."""
        if not np.isfinite(self.out.sum()):
            raise SystemExit("wrong result: a value is NaN, infinite or unwritten")
        rms = np.sqrt(np.mean(self._want**2))
        error = np.max(np.abs(self.out[self._sample] - self._want) / (np.abs(self._want) + rms))
        if not error <= self.tolerance:
            raise SystemExit(f"wrong result: a value is off by {error:.3g} of its size")

    def _fill(self, name: str, shape: Shape) -> Array:
        """Uniform from -1 to 1, but for a variance."""
        array = self._random.random(dtype=np.float32, out=self.allocate(shape))
        array *= 2
        array += 0.5 if name == "var" else -1
        return array

    def _choose(self, size: int, count: int) -> Array:
        """With the first and the last, where partial tiles and padding are."""
        return np.array([0, *self._random.integers(size, size=count), size - 1])

    def _refer(self) -> tuple[Any, Array]:
        """An index into `out`, and what belongs there."""
        spec, arrays = self.spec, self.inputs
        match spec.op:
            case "reduce" if spec.keys["fn"] == "max":
                return ..., arrays["x"].max(spec.axes)
            case "reduce":
                return ..., getattr(arrays["x"], spec.keys["fn"])(spec.axes, dtype=np.float64)
            case "gemv":
                terms = "ji,j->i" if spec.number("ta") else "ij,j->i"
                return ..., np.einsum(terms, arrays["a"], arrays["x"], dtype=np.float64)
            case "transpose":
                rows = self._choose(len(self.out), SAMPLED_ROWS)
                return rows, arrays["x"].T[rows]
            case "batchnorm":
                channels = self._choose(self.out.shape[1], 2)
                return np.s_[:, channels], _normalise_channels(spec, arrays, channels)
            case "conv2d" | "pool2d":
                pixels = tuple(self._choose(size, SAMPLED_PIXELS) for size in self.out.shape[:3])
                return pixels, _slide(spec, arrays, pixels)
        rows = np.unique(self._choose(len(self.out), SAMPLED_ROWS))
        wide = {name: (each[rows] if each.ndim > 1 else each).astype(np.float64) for name, each in arrays.items()}
        return rows, _along_rows(spec, wide)


class SparseWorkload(Workload):
    """`named` is the table's spec, and `spec` is kjit's. Every result is checked."""

    poison = 1e30  # MKL's optimised solves can multiply what `out` held by zero, which keeps a NaN

    def __init__(self, named: Spec) -> None:
        self.named, self.problem = named, SparseProblem(named, BUILD / "libmatrices.so")
        self.spec, self._rooms = self.problem.spec, []
        dtype = self.spec.keys["dtype"]
        self.tolerance, self._real = TOLERANCES[dtype], np.float32 if dtype == "f32" else np.float64
        given, want = self.problem.draw_vectors()
        self.matrix, self.given = list(map(self._place, self.problem.stored.arrays.values())), self._place(given)
        self.inputs = dict(zip(MATRIX_ARRAYS, self.matrix, strict=True)) | {SPARSE_VECTORS[named.op][0]: self.given}
        self.out = self.allocate(self.spec.output[1], self._real)
        self._sample, self._want = ..., np.asarray(want)

    def expand(self) -> list[Array]:
        """As `matrix`, but already transposed or with its mirror images."""
        if self.problem.expanded is self.problem.stored:
            return self.matrix
        return list(map(self._place, self.problem.expanded.arrays.values()))

    def _place(self, items: Any) -> Array:
        placed = self.allocate((len(items),), np.int32 if items.typecode == "i" else self._real)
        placed[:] = np.asarray(items)
        return placed


def _along_rows(spec: Spec, arrays: dict[str, Array]) -> Array:
    if spec.op == "map":
        return eval(spec.keys["expr"], {"relu": lambda x: np.maximum(x, 0), "tanh": np.tanh}, arrays)
    if spec.op == "metrics":
        truth, pred = arrays["truth"], arrays["pred"]
        mse, mae = ((truth - pred) ** 2).mean(1), np.abs(truth - pred).mean(1)
        pearson = ((truth * pred).mean(1) - truth.mean(1) * pred.mean(1)) / (truth.std(1) * pred.std(1))
        return np.stack([mse, mae, 1 - mse / truth.var(1), pearson], 1)
    x = arrays["x"]
    if spec.op == "softmax":
        return np.exp(x) / np.exp(x).sum(1, keepdims=True)
    x = x if spec.number("rms") else x - x.mean(1, keepdims=True)
    return x / np.sqrt((x * x).mean(1, keepdims=True) + EPS) * arrays["scale"] + arrays.get("shift", 0)


def _normalise_channels(spec: Spec, arrays: dict[str, Array], channels: Array) -> Array:
    x = arrays["x"][:, channels].astype(np.float64)
    scale, shift, mean, var = (arrays[name][channels, None, None] for name in ("scale", "shift", "mean", "var"))
    if spec.is_training:
        mean, var = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
    return (x - mean) / np.sqrt(var.astype(np.float64) + EPS) * scale + shift


def _slide(spec: Spec, arrays: dict[str, Array], pixels: tuple[Array, ...]) -> Array:
    is_max = spec.keys.get("fn") == "max"
    margins = [(pad, pad) for pad in (0, *spec.pair("pad"), 0)]
    padded = np.pad(arrays["x"], margins, constant_values=-np.inf if is_max else 0)
    (image, row, column), (down, across) = pixels, spec.pair("stride", 1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, spec.window, (1, 2))
    patches = windows[image, row * down, column * across].astype(np.float64)  # pixel, channel, height, width
    if spec.op == "pool2d":
        return patches.max((2, 3)) if is_max else patches.mean((2, 3))
    groups, terms = spec.number("groups", 1), arrays["filter"][0].size
    sums = np.einsum("pgt,gft->pgf", patches.reshape(-1, groups, terms), arrays["filter"].reshape(groups, -1, terms))
    sums = sums.reshape(len(patches), -1)
    return np.maximum(sums + arrays["bias"], 0) if spec.keys.get("epilogue") == BIAS_RELU else sums
