"""A table of what a call from Python costs. The calls are in bench/calls.py."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .network import PYTHON_PATH
from .report import Cell, Report, Spread, Verdict
from .residents import python
from .session import BUILD, BenchError, Session


@dataclass(frozen=True)
class Calls:
    title: str
    most_bound_us: float

    def run(self, session: Session) -> Report:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"KJIT_BUILD": BUILD / "kjit", "KJIT_STORE": Path(folder, "store.db")}
            command: list[str | Path] = [python("pytorch"), "-sPm", "calls", str(session.rounds)]
            environment = session.environment(PYTHONPATH=PYTHON_PATH, **settings)
            done = subprocess.run(command, env=environment, stdout=subprocess.PIPE)
        if done.returncode != 0:
            raise BenchError(f"calls from Python: exit status {done.returncode}")

        times: dict[str, dict[str, list[float]]] = json.loads(done.stdout)
        rows: list[dict[str, Cell]] = [
            {"call": call, **{f"{kind}, µs": Spread.of(rounds) for kind, rounds in kinds.items()}}
            for call, kinds in times.items()
        ]
        bound = max(map(Spread.of, times["bound"].values()), key=lambda spread: spread.median)
        verdict = Verdict(
            f"a bound call under {self.most_bound_us:g} µs", str(bound), bound.median < self.most_bound_us
        )
        return Report(rows, [verdict], {"problem": "gemm m=8 n=8 k=8, with the kernel's own time"}, times)
