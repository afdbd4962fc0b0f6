"""Usage: python -m ops MODULE.WAY SPEC

One contender at one problem. It prepares, and then takes a turn for each line that it reads. After each of these it
prints a line of JSON. If it has nothing to offer, the first is null."""

import importlib
import json
import sys
from collections.abc import Callable

from .spec import Spec
from .timing import measure
from .workload import Absent, Entry, SparseWorkload, Workload

TINY = 2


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
