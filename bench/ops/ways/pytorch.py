"""PyTorch, as it is and compiled."""

import sys
from collections.abc import Callable
from ctypes import CDLL, RTLD_GLOBAL
from functools import partial

import torch
from torch._inductor import config as inductor

from ..formulas import REDUCTIONS, Formula, formula
from ..workload import Absent, Entry, Workload

FACTS = {"version": str(torch.__version__)}


def eager(workload: Workload) -> Entry:
    """With `out=`, for the ops that write straight into it."""
    spec, out = workload.spec, torch.from_numpy(workload.out)
    tensors = {name: torch.from_numpy(array) for name, array in workload.inputs.items()}
    call: Callable[[], object]
    match spec.op:
        case "map":
            first, [(function, name)] = spec.chain
            call = partial(getattr(torch, function), tensors[first], *([tensors[name]] if name else []), out=out)
        case "reduce":
            call = partial(REDUCTIONS[spec.keys["fn"]], tensors["x"], spec.axes, out=out)
        case "gemv":
            call = partial(torch.mv, tensors["a"].t() if spec.number("ta") else tensors["a"], tensors["x"], out=out)
        case "transpose":
            call = partial(out.copy_, tensors["x"].t())
        case "softmax":
            call = partial(torch.softmax, tensors["x"], -1, out=out)
        case _:
            return _enter(workload, formula(spec))
    return Entry(call, FACTS, is_interpreted=True)


def compiled(workload: Workload) -> Entry:
    """conda-forge's build keeps SLEEF apart, where the compiler's test of vectors misses it and settles for scalars."""
    spec = workload.spec
    if spec.op != "metrics" and (spec.op != "map" or len(spec.chain[1]) == 1):
        raise Absent  # the eager op is one kernel already
    CDLL(f"{sys.prefix}/lib/libsleef.so.3", RTLD_GLOBAL)
    inductor.cpp.vec_isa_ok = True
    return _enter(workload, torch.compile(formula(spec), dynamic=False, fullgraph=True))


def _enter(workload: Workload, function: Formula) -> Entry:
    """Each result is freed at once, so the next takes its place, which is in the cache as much as anyone's."""
    call = partial(function, *map(torch.from_numpy, workload.inputs.values()))
    return Entry(call, FACTS, lambda: torch.from_numpy(workload.out).copy_(call()), is_interpreted=True)
