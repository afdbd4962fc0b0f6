"""NumPy as a careful user writes it: in place, in arrays that already exist, with BLAS for sums of products."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..spec import EPS, Spec
from ..workload import Array, Entry, Workload

Call = Callable[[], object]


def eager(workload: Workload) -> Entry:
    call = BINDERS[workload.spec.op](workload.spec, workload.out, **workload.inputs)
    return Entry(call, {"version": np.__version__}, is_interpreted=True)


def _map(spec: Spec, out: Array, **arrays: Array) -> Call:
    first, chain = spec.chain
    steps, left = [], arrays[first]
    for function, name in chain:
        right = [arrays[name]] if name else [np.zeros(out.shape[-1], out.dtype)] if function == "relu" else []
        steps.append(partial(np.maximum if function == "relu" else getattr(np, function), left, *right, out=out))
        left = out
    return lambda: [step() for step in steps]


def _reduce(spec: Spec, out: Array, x: Array) -> Call:
    return partial(getattr(x, spec.keys["fn"]), spec.axes, out=out)


def _gemv(spec: Spec, out: Array, a: Array, x: Array) -> Call:
    return partial(np.matmul, a.T if spec.number("ta") else a, x, out=out)


def _transpose(spec: Spec, out: Array, x: Array) -> Call:
    return partial(np.copyto, out, x.T)


def _softmax(spec: Spec, out: Array, x: Array) -> Call:
    def call() -> None:
        np.exp(np.subtract(x, x.max(1, keepdims=True), out=out), out=out)
        np.multiply(out, 1 / out.sum(1, keepdims=True), out=out)

    return call


def _layernorm(spec: Spec, out: Array, x: Array, scale: Array, shift: Array = None) -> Call:
    is_rms = spec.number("rms")

    def call() -> None:
        centred = x if is_rms else np.subtract(x, x.mean(1, keepdims=True), out=out)
        np.multiply(centred, 1 / np.sqrt(np.vecdot(centred, centred)[:, None] / x.shape[1] + EPS), out=out)
        np.multiply(out, scale, out=out)
        if not is_rms:
            np.add(out, shift, out=out)

    return call


def _batchnorm(spec: Spec, out: Array, x: Array, scale: Array, shift: Array, mean: Array, var: Array) -> Call:
    is_training = spec.is_training
    x, out = (each.reshape(*each.shape[:2], -1) for each in (x, out))

    def call() -> None:
        centred = np.subtract(x, (x.mean((0, 2)) if is_training else mean)[:, None], out=out)
        spread = np.vecdot(centred, centred).mean(0) / x.shape[2] if is_training else var
        np.multiply(centred, (scale / np.sqrt(spread + EPS))[:, None], out=out)
        np.add(out, shift[:, None], out=out)

    return call


def _metrics(spec: Spec, out: Array, truth: Array, pred: Array) -> Call:
    one, other, length = np.empty_like(truth), np.empty_like(truth), truth.shape[1]

    def call() -> None:
        error = np.subtract(truth, pred, out=one)
        squares = np.vecdot(error, error)
        out[:, 0], out[:, 1] = squares / length, np.abs(error, out=one).mean(1)
        t = np.subtract(truth, truth.mean(1, keepdims=True), out=one)
        p = np.subtract(pred, pred.mean(1, keepdims=True), out=other)
        spread = np.vecdot(t, t)
        out[:, 2], out[:, 3] = 1 - squares / spread, np.vecdot(t, p) / np.sqrt(spread * np.vecdot(p, p))

    return call


BINDERS: dict[str, Callable[..., Call]] = {
    "map": _map,
    "reduce": _reduce,
    "gemv": _gemv,
    "transpose": _transpose,
    "softmax": _softmax,
    "layernorm": _layernorm,
    "batchnorm": _batchnorm,
    "metrics": _metrics,
}
