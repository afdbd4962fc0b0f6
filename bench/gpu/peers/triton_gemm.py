"""Two autotuned Triton kernels for gemm, with gelu(acc + bias) + residual fused if the problem has it."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl

from ..match.field import Absent, Entry, Field
from .pytorch import Tensors, gemm_tensors

TILES = [(128, 256, 8), (256, 128, 8), (128, 128, 4), (128, 128, 8), (64, 256, 4), (128, 64, 4), (64, 128, 4)]
PIPELINES = [(64, 3), (64, 4), (32, 4), (128, 3)]


@triton.jit
def corner(tile: tl.tensor, M: tl.constexpr, N: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr) -> tl.tuple:
    """Tiles go down bands of 8 rows, so that those in flight share their operands in L2."""
    band, place = tile // (8 * (N // BN)), tile % (8 * (N // BN))
    height = tl.minimum(8, M // BM - 8 * band)
    return (8 * band + place % height) * BM, place // height * BN


@triton.jit
def finish(
    acc: tl.tensor, top: tl.tensor, left: tl.tensor, c: tl.tensor, bias: tl.tensor, residual: tl.tensor,
    N: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr,
) -> None:  # fmt: skip
    rows, columns = top + tl.arange(0, BM)[:, None], left + tl.arange(0, BN)[None, :]
    places = rows * N + columns
    if bias is not None:
        x = acc + tl.load(bias + columns).to(tl.float32)
        acc = 0.5 * x * (1 + tl.erf(x * 0.7071067811865476)) + tl.load(residual + places).to(tl.float32)
    tl.store(c + places, acc.to(c.dtype.element_ty))


@triton.jit
def by_pointers(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, bias: tl.tensor, residual: tl.tensor,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
) -> None:  # fmt: skip
    top, left = corner(tl.program_id(0), M, N, BM, BN)
    rows, columns, terms = top + tl.arange(0, BM), left + tl.arange(0, BN), tl.arange(0, BK)
    a_at, b_at = a + rows[:, None] * K + terms[None, :], b + terms[:, None] * N + columns[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for _ in range(K // BK):
        acc = tl.dot(tl.load(a_at), tl.load(b_at), acc)
        a_at += BK
        b_at += BK * N
    finish(acc, top, left, c, bias, residual, N, BM, BN)


@triton.jit
def by_tma(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, bias: tl.tensor, residual: tl.tensor,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
    BLOCKS: tl.constexpr,
) -> None:  # fmt: skip
    for tile in tl.range(tl.program_id(0), (M // BM) * (N // BN), BLOCKS, flatten=True):
        top, left = corner(tile, M, N, BM, BN)
        acc = tl.zeros((BM, BN), tl.float32)
        for step in range(K // BK):
            acc = tl.dot(a.load([top, step * BK]), b.load([step * BK, left]), acc)
        finish(acc, top, left, c, bias, residual, N, BM, BN)


def pointers(field: Field) -> Entry:
    """A block for each tile."""
    configs = [
        triton.Config({"BM": bm, "BN": bn, "BK": bk}, num_warps=warps, num_stages=stages)
        for bm, bn, warps in TILES
        for bk, stages in PIPELINES
    ]

    def grid(meta: dict[str, int]) -> tuple[int]:
        return ((meta["M"] // meta["BM"]) * (meta["N"] // meta["BN"]),)

    return _tune(field, gemm_tensors(field), by_pointers, configs, grid)


def tma(field: Field) -> Entry:
    """A persistent grid, fed by TMA."""
    from triton.tools.tensor_descriptor import TensorDescriptor  # from Triton 3.4 on

    sets = gemm_tensors(field)
    gpu = torch.cuda.get_device_properties(0)
    if gpu.major < 9:
        raise Absent("this GPU has no TMA")
    for tensors in sets:
        tensors |= {name: TensorDescriptor.from_tensor(tensors[name], [64, 64]) for name in "ab"}

    def set_boxes(args: dict[str, Any]) -> None:
        args["a"].block_shape, args["b"].block_shape = [args["BM"], args["BK"]], [args["BK"], args["BN"]]

    configs = [
        triton.Config({"BM": bm, "BN": bn, "BK": 64, "BLOCKS": blocks}, warps, stages, pre_hook=set_boxes)
        for bm, bn, warps in TILES[:4]
        for stages in (3, 4)
        for blocks in {gpu.multi_processor_count, gpu.multi_processor_count * (2 if bm == bn and stages == 3 else 1)}
    ]
    return _tune(field, sets, by_tma, configs, lambda meta: (meta["BLOCKS"],))


def _tune(
    field: Field, sets: list[Tensors], kernel: Any, configs: list[Any], grid: Callable[[dict[str, int]], tuple[int]]
) -> Entry:
    keys = field.problem.keys
    m, n, k = (int(keys[size]) for size in "mnk")
    if m % 256 or n % 256 or k % 128 or "1" in (keys.get("ta"), keys.get("tb")):
        raise Absent("the Triton kernels take only whole tiles, not transposed")
    tuner = triton.autotune(configs, key=[])(kernel)

    def launch(tensors: Tensors) -> None:
        tuner[grid](*map(tensors.get, ("a", "b", "c", "bias", "residual")), m, n, k)

    start_s = time.perf_counter()
    launch(sets[0])
    field.device.wait()
    search = {"trials": str(len(configs)), "tuning_s": str(time.perf_counter() - start_s)}
    facts = {"version": triton.__version__, "config": str(tuner.best_config), **search}
    return Entry([partial(launch, tensors) for tensors in sets], facts)
