"""The loops of loops.c, and the contender that is nothing more."""

from collections.abc import Callable
from ctypes import CDLL, c_void_p
from functools import partial

from driver.session import BUILD

from ..workload import Array, Entry, SparseWorkload


def pointers(*arrays: Array) -> list[c_void_p]:
    return [c_void_p(array.ctypes.data) for array in arrays]


def enter_loop(name: str, args: list[object], facts: dict[str, str]) -> Entry:
    loop: Callable[[int], int] = partial(CDLL(str(BUILD / "libloops.so"))[f"bench_{name}"], *args)

    def repeat(calls: int) -> None:
        if status := loop(calls):
            raise SystemExit(f"{name} failed with status {status}")

    return Entry(partial(repeat, 1), facts, repeat=repeat)


def serial(workload: SparseWorkload) -> Entry:
    arrays = pointers(*workload.expand(), workload.given, workload.out)
    args = [workload.out.size, workload.problem.is_expanded_upper, *arrays]
    facts = {"version": "substitution in C, at -O3 -march=native; a transpose is made beforehand"}
    return enter_loop(f"serial_trsv_{workload.spec.keys['dtype']}", args, facts)
