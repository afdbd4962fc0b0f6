"""A table of how fast, and in how much memory, Matrix Market files are read."""

import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from .race import rounds_of_turns
from .report import Cell, Report, Spread, Verdict
from .residents import python
from .session import BUILD, ROOT, BenchError, Session

# Of ten million entries, but for the small one, which is the first at a tenth of its size.
LARGE = [
    "matrix=stencil7-113 field=real",
    "matrix=powerlaw-680000 field=real shuffled=1",
    "matrix=powerlaw-680000 field=pattern",
]
SMALL = "matrix=stencil7-53 field=real"
STEPS = {"read": "reading", "csr": "with CSR"}
NOTES = {
    "a turn": "a new process, with the file in the page cache; its start and its imports are not timed",
    "with CSR": "kj_mtx_read and kj_mtx_to_csr, against mmread and tocsr",
    "bytes": "how far the peak resident size rose, for each entry",
}

Turns = dict[str, list[dict[str, Any]]]  # what each reader printed, in each round


@dataclass(frozen=True)
class Reading:
    title: str
    least_ratio: float
    most_growth: float  # of the memory for each entry

    def run(self, session: Session) -> Report:
        results = {spec: _race(session, spec) for spec in session.select([*LARGE, SMALL])}
        report = Report([_row(spec, turns) for spec, turns in results.items()], raw=results)
        large = [turns for spec, turns in results.items() if spec in LARGE]
        for step, words in STEPS.items():
            if large:
                mean = Spread.mean([_ratio(turns, step) for turns in large])
                target = f"kjit / SciPy, {words}, at least {self.least_ratio:g} as a geometric mean of the large"
                is_met = mean.median >= self.least_ratio if len(large) == len(LARGE) else None
                report.verdicts.append(Verdict(target, str(mean), is_met))
        if SMALL in results and LARGE[0] in results:
            after, before = (_entry_bytes(results[spec]["kjit"], "csr") for spec in (LARGE[0], SMALL))
            target = f"bytes an entry grow at most {self.most_growth:g} times with ten times the entries"
            report.verdicts.append(Verdict(target, f"{after / before:.2f}", after <= self.most_growth * before))
        report.notes = {reader: taken[0]["version"] for reader, taken in next(iter(results.values())).items()} | NOTES
        return report


def _ask_scipy(session: Session, *words: str) -> str:
    return session.execute(str(python("scipy")), "-sPm", "ops.mtx", *words, PYTHONPATH=ROOT / "bench")[0]


def _provide(session: Session, spec: str) -> Path:
    """The file is kept between runs. It is read once, so that the first turn does not wait for the disk."""
    path = BUILD / "matrices" / f"{spec.replace(' ', ',')}.mtx"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        _ask_scipy(session, "write", str(path), f"mtx {spec}")
    path.read_bytes()
    return path


def _race(session: Session, spec: str) -> Turns:
    print(f"{spec}: reading", file=sys.stderr)
    path = str(_provide(session, spec))
    turns: Turns = {"kjit": [], "SciPy": []}
    for order in rounds_of_turns(list(turns), session.rounds):
        for reader in order:
            output = session.execute("mtx-read", path)[0] if reader == "kjit" else _ask_scipy(session, "read", path)
            turns[reader].append(json.loads(output))
        own, peer = (taken[-1] for taken in turns.values())
        if own["entries"] != peer["entries"] or not math.isclose(own["digest"], peer["digest"], rel_tol=1e-11):
            raise BenchError(f"{spec}: kjit and SciPy read different matrices: {own} and {peer}")
    return turns


def _ratio(turns: Turns, step: str) -> Spread:
    peer_ms, own_ms = ([turn[f"{step}_ms"] for turn in turns[reader]] for reader in ("SciPy", "kjit"))
    return Spread.of_ratios(peer_ms, own_ms)


def _entry_bytes(taken: list[dict[str, Any]], step: str) -> float:
    return max(float(turn[f"{step}_bytes"] / turn["entries"]) for turn in taken)


def _row(spec: str, turns: Turns) -> dict[str, Cell]:
    row: dict[str, Cell] = {"file": spec, "entries": turns["kjit"][0]["entries"]}
    for step, words in STEPS.items():
        row |= {f"{words}, {reader} ms": median(turn[f"{step}_ms"] for turn in turns[reader]) for reader in turns}
        row[f"{words}, kjit / SciPy"] = _ratio(turns, step)
        row |= {f"{words}, {reader} bytes": _entry_bytes(turns[reader], step) for reader in turns}
    return row
