"""Usage: python -m ops MODULE.WAY SPEC

One contender at one problem. It prepares, and then takes a turn for each line that it reads. After each of these it
prints a line of JSON. If it has nothing to offer, the first is null."""

import importlib
import json
import math
import sys
import time
from collections.abc import Callable
from itertools import repeat
from statistics import median

from .spec import Spec
from .workload import Absent, Entry, SparseWorkload, Workload

WARM_UP_MS = 80
TIMED_MS = 200
SAMPLE_MS = 0.2  # shorter calls are timed in batches that last this long
LOOPED_SAMPLE_MS = 1  # for a loop of C, so that entering it does not count
TINY = 2


def time_calls(entry: Entry, batch: int, span_ms: float) -> float:
    """The median milliseconds of a call."""
    call, calls_ms, end_s = entry.call, [], time.perf_counter() + span_ms / 1e3
    while (start_s := time.perf_counter()) < end_s:
        if entry.repeat:
            entry.repeat(batch)
        else:
            for _ in repeat(None, batch):
                call()
        calls_ms.append((time.perf_counter() - start_s) * 1e3 / batch)
    return median(calls_ms)


def measure(entry: Entry, share: float) -> float:
    sample_ms = LOOPED_SAMPLE_MS if entry.repeat else SAMPLE_MS
    batch = math.ceil(sample_ms / time_calls(entry, 1, share * WARM_UP_MS))
    return time_calls(entry, batch, share * TIMED_MS)


def main(way: str, text: str) -> None:
    module, name = way.split(".")
    enter: Callable[[Workload], Entry] = getattr(importlib.import_module(f"ops.ways.{module}"), name)
    spec = Spec.parse(text)
    load = SparseWorkload if spec.is_sparse else Workload
    workload = load(spec)
    try:
        entry = enter(workload)
    except Absent:
        print("null")
        return
    tiny = enter(load(spec.shrunk(TINY))) if entry.is_interpreted else None
    for each in filter(None, [entry, tiny]):
        each.call()  # the first may compile
    print(json.dumps(entry.facts | {"problem": str(workload.spec)}), flush=True)

    for _ in sys.stdin:
        workload.out.fill(workload.poison)
        call_ms = measure(entry, 1)
        entry.fetch()
        workload.check()
        print(json.dumps({"call_ms": call_ms, "overhead_ms": measure(tiny, 0.1) if tiny else 0}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
