"""Kernel Tuner's side of the search tables. It runs in an environment of its own.

peer.py list FILE.json                   prints the valid count and the seconds that building a T1 space takes
peer.py tune STRATEGY SEED SECONDS SIDE  tunes blur.cl, and prints each trial's seconds, time and config
"""

import json
import random
import sys
import time
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from kernel_tuner import tune_kernel
from kernel_tuner.searchspace import Searchspace

BLUR = Path(__file__).with_name("blur.cl")
MAX_THREADS = 1024


def list_space(path: str) -> dict[str, Any]:
    space = json.loads(Path(path).read_text())["ConfigurationSpace"]
    parameters = {each["Name"]: eval(each["Values"]) for each in space["TuningParameters"]}  # as its own reader does
    began = time.perf_counter()
    built = Searchspace(parameters, [each["Expression"] for each in space["Conditions"]], MAX_THREADS)
    return {"valid": built.size, "seconds": time.perf_counter() - began}


def pragmas(kind: str) -> list[str]:
    prefix = f"#pragma kjit {kind} "
    return [line.removeprefix(prefix) for line in BLUR.read_text().splitlines() if line.startswith(prefix)]


def tune(strategy: str, seed: int, budget_s: int, side: int) -> dict[str, Any]:
    random.seed(seed)
    np.random.seed(seed)
    parameters = {name: json.loads(values) for name, values in (line.split(" = ") for line in pragmas("tune"))}
    restrictions = [test.replace("height", str(side)).replace("width", str(side)) for test in pragmas("require")]
    arrays = [np.random.uniform(-1, 1, size).astype(np.float32) for size in (side**2, (side + 6) ** 2, 49)]
    began = time.time()
    results, _ = tune_kernel(
        "blur",
        BLUR.read_text(),
        (side, side),
        [*arrays, np.int32(side)],
        parameters,
        grid_div_x=["block_size_x", "WIDTH", "COLUMNS"],
        grid_div_y=["block_size_y", "ROWS"],
        restrictions=restrictions,
        lang="OpenCL",
        compiler_options=["-w"],
        strategy=strategy,
        strategy_options={"time_limit": budget_s},
        quiet=True,
    )
    trials = [
        (
            datetime.fromisoformat(result["timestamp"]).timestamp() - began,
            result["time"],
            " ".join(f"{name}={result[name]}" for name in parameters),
        )
        for result in results
        if isinstance(result.get("time"), float)
    ]
    return {"trials": trials}


if __name__ == "__main__":
    mode, subject, *numbers = sys.argv[1:]
    answer = list_space(subject) if mode == "list" else tune(subject, *map(int, numbers))
    print(json.dumps({"version": version("kernel_tuner"), **answer}))
