"""Timing one turn of a contender."""

import math
import time
from itertools import repeat
from statistics import median

from .workload import Entry

WARM_UP_MS = 80
TIMED_MS = 200
SAMPLE_MS = 0.2  # shorter calls are timed in batches that last this long
LOOPED_SAMPLE_MS = 1  # for a loop of C, so that entering it does not count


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
