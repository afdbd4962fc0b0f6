"""A table of what a longer search would gain. The two searches share nothing, and the long one never stops early."""

import json
import shlex
import sys
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from .contenders import prepare_store
from .race import rounds_of_turns
from .report import Cell, Report, Spread, Verdict
from .session import TUNED_S, Session

TURNS = 6  # in a round: one turn wanders by far more than the few percent that are asked about


@dataclass(frozen=True)
class Depth:
    title: str
    specs: list[str]
    long_s: int
    least_ratio: float

    def run(self, session: Session) -> Report:
        results = {spec: self._compare(session, spec) for spec in session.select(self.specs)}
        rows: list[dict[str, Cell]] = [
            {"problem": spec, "trials, short and long": trials, "short / long": ratio}
            for spec, (trials, ratio) in results.items()
        ]
        worst = min((ratio for _, ratio in results.values()), key=lambda ratio: ratio.median)
        is_met = worst.median >= self.least_ratio if len(results) == len(self.specs) else None
        return Report(rows, [Verdict(f"at least {self.least_ratio:g} on each", str(worst), is_met)])

    def _compare(self, session: Session, spec: str) -> tuple[str, Spread]:
        sessions = {"early": replace(session, budget_s=TUNED_S), "limit": replace(session, budget_s=self.long_s)}
        stores = {stop: prepare_store(each, spec) for stop, each in sessions.items()}

        def ask(stop: str, command: str, *flags: str) -> Any:
            words = [command, *shlex.split(spec), *flags, "--json"]
            return json.loads(sessions[stop].execute("kjit", *words, KJIT_STORE=stores[stop])[0])

        print(f"{spec}: tuning", file=sys.stderr)
        trials = []
        for seed, (stop, each) in enumerate(sessions.items()):
            ask(stop, "bench", "--effort=tune", f"--budget={each.budget_s}s", f"--stop={stop}", f"--seed={seed}")
            listing, _ = each.execute("kjit", "store", "list", "--json", KJIT_STORE=stores[stop])
            trials += [str(entry["trials"]) for entry in json.loads(listing)["entries"]]

        times_ms: dict[str, list[float]] = {stop: [] for stop in sessions}
        for order in rounds_of_turns(list(sessions), TURNS * session.rounds):
            for stop in order:
                times_ms[stop].append(ask(stop, "bench")["median_ms"])
        ratios = [long / short for long, short in zip(times_ms["limit"], times_ms["early"], strict=True)]
        return " and ".join(trials), Spread.of([median(ratios[at : at + TURNS]) for at in range(0, len(ratios), TURNS)])
