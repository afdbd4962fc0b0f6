"""A table of how the time and memory of the commands that read a whole store grow with it."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .report import Cell, Report, Spread, Verdict
from .session import BUILD, BenchError, Session

# Each round runs these in order, in a new folder.
COMMANDS = {
    "store merge, into a new store": "store merge ../full.db --store merged.db",
    "store merge, again": "store merge ../full.db --store merged.db",
    "store list": "store list --json --store ../full.db",
    "report, as a page": "report -o report.html --store ../full.db",
    "report, as CSV": "report -o trials.csv --store ../full.db",
    "export, as C": "export --format c -o c --store ../full.db",
    "export, as a store": "export --format store -o store --store ../full.db",
    "export, raw": "export --format raw -o raw --store ../full.db",
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


Costs = dict[str, list[Cost]]  # of each command in each round


@dataclass(frozen=True)
class Scale:
    title: str
    small: int
    large: int
    trials: int
    most_growth: float  # of the time for each problem
    most_mb: float

    def run(self, session: Session) -> Report:
        (small, _), (large, large_mb) = (self._measure(session, problems) for problems in (self.small, self.large))
        rows: list[dict[str, Cell]] = []
        growths, peaks = [], []
        for name in COMMANDS:
            before, after = ([cost.seconds for cost in costs[name]] for costs in (small, large))
            growths.append(median(after) / self.large / (median(before) / self.small))
            peaks.append(max(cost.peak_mb for cost in large[name]))
            rows.append(
                {
                    "command": name,
                    f"{self.small:,} problems, s": Spread.of(before),
                    f"{self.large:,} problems, s": Spread.of(after),
                    "growth in time a problem": f"{growths[-1]:.2f}",
                    f"{self.small:,} problems, MB": max(cost.peak_mb for cost in small[name]),
                    f"{self.large:,} problems, MB": peaks[-1],
                }
            )
        growth, peak = max(growths), max(peaks)
        verdicts = [
            Verdict(f"growth at most {self.most_growth:g} for each", f"{growth:.2f}", growth <= self.most_growth),
            Verdict(f"each under {self.most_mb:g} MB", f"{peak:.0f} MB", peak < self.most_mb),
        ]
        notes = {
            "store": f"each problem has {self.trials} trials, a recipe and a binary: {large_mb:.0f} MB at most",
            "memory": "the peak resident size, which is never below that of the Python that starts the command",
        }
        return Report(rows, verdicts, notes, raw={"small": small, "large": large})

    def _measure(self, session: Session, problems: int) -> tuple[Costs, float]:
        """Also gives the store's size in MB."""
        print(f"store-scale: {problems:,} problems", file=sys.stderr)
        costs: Costs = {name: [] for name in COMMANDS}
        with tempfile.TemporaryDirectory() as folder:
            _run(session, folder, f"store-fill full.db {problems} {self.trials}")
            for _ in range(session.rounds):
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    for name, command in COMMANDS.items():
                        costs[name].append(_run(session, scratch, f"kjit {command}"))
            return costs, Path(folder, "full.db").stat().st_size / 1e6


def _run(session: Session, folder: str, command: str) -> Cost:
    program, *words = command.split()
    os.sync()  # so that no command waits for the writes of the one before
    start_s = time.perf_counter()
    with subprocess.Popen(
        [BUILD / "kjit" / program, *words], cwd=folder, env=session.environment(), stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise BenchError(f"{command}: exit status {os.waitstatus_to_exitcode(status)}")
    return Cost(time.perf_counter() - start_s, usage.ru_maxrss * 1024 / 1e6)
