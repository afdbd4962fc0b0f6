"""A table of exported kernels beside kjit's own runs of them, and how soon they are ready."""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .report import Cell, Report, Spread, Verdict
from .session import BenchError, Session

Figures = dict[str, float]


@dataclass(frozen=True)
class Exported:
    title: str
    sizes: tuple[int, ...]
    least_ratio: float
    most_ready_ms: float | None = None
    most_budget_s: int = 5

    def run(self, session: Session) -> Report:
        specs = session.select([f"gemm m={size} n={size} k={size}" for size in self.sizes])
        with tempfile.TemporaryDirectory() as folder:
            library = self._export(session, specs, Path(folder))
            results = {spec: [_measure(session, spec, library) for _ in range(session.rounds)] for spec in specs}

        ratios = [Spread.of([each["ratio"] for each in rounds]) for rounds in results.values()]
        readies = [Spread.of([each["ready_ms"] for each in rounds]) for rounds in results.values()]
        rows: list[dict[str, Cell]] = [
            {
                "problem": spec,
                "kjit, µs": f"{median(each['kjit_ms'] for each in rounds) * 1e3:.3f}",
                "export, µs": f"{median(each['export_ms'] for each in rounds) * 1e3:.3f}",
                "export / kjit": ratio,
                "ready, ms": ready,
            }
            for (spec, rounds), ratio, ready in zip(results.items(), ratios, readies, strict=True)
        ]
        worst, slowest = min(ratios, key=lambda each: each.median), max(readies, key=lambda each: each.median)
        target = f"export / kjit at least {self.least_ratio:g} on the worst problem"
        verdicts = [Verdict(target, str(worst), worst.median >= self.least_ratio)]
        if self.most_ready_ms:
            target = f"ready in under {self.most_ready_ms:g} ms"
            verdicts.append(Verdict(target, str(slowest), slowest.median < self.most_ready_ms))
        notes = {
            "turns": "the two alternate in one process, on the same arrays, and must give the same bits",
            "ready": "in a new process: loading the export's library, opening it, and loading one kernel",
        }
        return Report(rows, verdicts, notes, raw=results)

    def _export(self, session: Session, specs: list[str], folder: Path) -> Path:
        store, library = folder / "store.db", folder / "timed.so"
        for spec in specs:
            print(f"{spec}: tuning", file=sys.stderr)
            budget = f"{min(session.budget_s, self.most_budget_s)}s"
            session.execute("kjit", "tune", spec, "--budget", budget, KJIT_STORE=store)
        session.execute("kjit", "export", "--name", "timed", "-o", str(folder), KJIT_STORE=store)
        libraries = ["-lpthread", "-ldl", "-lm"]
        if subprocess.run(["cc", "-O2", "-shared", "-fPIC", folder / "timed.c", "-o", library, *libraries]).returncode:
            raise BenchError("could not build the export")
        return library


def _measure(session: Session, spec: str, library: Path) -> Figures:
    sizes = re.findall(r"=(\d+)", spec)
    store = library.with_name("store.db")
    output, _ = session.execute("export-speed", session.device, str(library), *sizes, KJIT_STORE=store)
    return {key: float(value) for key, value in re.findall(r"^(\w+)=(.*)", output, re.MULTILINE)}
