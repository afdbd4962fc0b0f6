"""The stage that times ResNet-18 beside torch.compile."""

import importlib.util
import json
import sys
from statistics import median

from driver.network import PROBLEMS, PYTHON_PATH
from driver.report import Cell, Report, Spread, Verdict
from driver.session import BenchError, Skipped

from .session import Session

TITLE = "ResNet-18, batch 1, under a CUDA graph"
TUNING_SHARE = 0.4  # the rest is for torch.compile


def time_network(session: Session) -> None:
    if session.is_emulated or not importlib.util.find_spec("torch"):
        raise Skipped("it needs a real GPU, and PyTorch")
    budget_s = f"{TUNING_SHARE * session.left_s / PROBLEMS:.1f}"
    command = [sys.executable, "-m", "network.graphs", "cuda:0", session.rounds, budget_s]
    ended = session.execute(command, session.left_s, {"PYTHONPATH": PYTHON_PATH, "KJIT_BUILD": session.programs})
    if ended.status != 0:
        raise BenchError(ended.cause)

    times = json.loads(ended.output.splitlines()[-1])
    session.save(TITLE, **times)
    ratio = Spread.of_ratios(times["compiled"], times["kjit"])
    row: dict[str, Cell] = {
        "kjit, µs": 1e3 * median(times["kjit"]),
        "torch.compile, µs": 1e3 * median(times["compiled"]),
    }
    verdict = Verdict("kjit / torch.compile at least 1", str(ratio), ratio.median >= 1)
    session.publish(TITLE, Report([row], [verdict], {"PyTorch": times["version"], "tuning": f"{budget_s} s a problem"}))
    session.conclude(TITLE, f"{ratio}; target: {verdict.target}", verdict.outcome)
