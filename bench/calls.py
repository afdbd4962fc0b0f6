"""Usage: python -m calls ROUNDS

Prints, as JSON, the microseconds that each way to call a tiny gemm takes in each round."""

import json
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import kjit

CALLS = 10_000


def ways(a: Any, b: Any) -> dict[str, Callable[[], Any]]:
    plan, c = kjit.plan("gemm m=8 n=8 k=8"), a * 0
    return {
        "bound": plan.bind(a=a, b=b, c=c),
        "plan(a=a, b=b, c=c)": lambda: plan(a=a, b=b, c=c),
        "plan(a=a, b=b)": lambda: plan(a=a, b=b),
        "kjit.run('gemm', a=a, b=b)": lambda: kjit.run("gemm", a=a, b=b),
        "a @ b": lambda: a @ b,
    }


def main(rounds: int) -> None:
    a, b = torch.randn(8, 8), torch.randn(8, 8)
    kinds = {"NumPy": ways(a.numpy(), b.numpy()), "PyTorch": ways(a, b)}
    times: dict[str, dict[str, list[float]]] = {}
    for _ in range(rounds):
        for kind, calls in kinds.items():
            for name, call in calls.items():
                np.testing.assert_allclose(call(), a @ b, atol=1e-5)
                times.setdefault(name, {}).setdefault(kind, []).append(timeit.timeit(call, number=CALLS) * 1e6 / CALLS)
    print(json.dumps(times))


if __name__ == "__main__":
    main(int(sys.argv[1]))
