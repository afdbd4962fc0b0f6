"""A table of live searches: how soon each tuner holds a config that is nearly the best.

A tuner's own times are noisy, and each has its own timer. So every config that any search held as its best is timed
again afterwards, in turns, and those times decide.
"""

import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .kernel_tuner import KERNELS, ask_kernel_tuner
from .report import Cell, Report, Spread, Verdict
from .session import BUILD, BenchError, Session

SIDE, NEIGHBOUR = 1024, (896, 1280)
SEEDS = range(1, 6)
NEARLY = 0.9
CONTENDING = 2  # a config that no search timed within so many times the best is not timed again
PEER_STRATEGIES = ("genetic_algorithm", "simulated_annealing")
COLD, WARM = "kjit", "kjit, beside a tuned shape"
LOGGED_TRIAL = re.compile(r"kjit: tune: (\S+=.*?): (?:(\S+) ms$|[a-z]+: )")


@dataclass(frozen=True)
class Lead:
    """A config that a search took for its best, and when."""

    seconds: float
    trials: int
    ms: float
    config: str


def leads_of(trials: list[tuple[float, float, str]]) -> list[Lead]:
    leads: list[Lead] = []
    seen: set[str] = set()
    for seconds, ms, config in trials:
        if config not in seen and ms < (leads[-1].ms if leads else math.inf):
            leads.append(Lead(seconds, len(seen) + 1, ms, config))
        seen.add(config)
    return leads


def spec(height: int = SIDE, width: int = SIDE) -> list[str]:
    return [str(KERNELS / "blur.cl"), f"height={height}", f"width={width}"]


@dataclass(frozen=True)
class Live:
    title: str
    most_budget_s: int

    def run(self, session: Session) -> Report:
        session.select(["blur.cl"])
        budget_s = min(session.budget_s, self.most_budget_s)
        searches: dict[str, list[list[Lead]]] = {name: [] for name in (COLD, WARM, *PEER_STRATEGIES)}
        with tempfile.TemporaryDirectory() as folder:
            tuned = Path(folder, "neighbour.db")
            self._tune(session, spec(*NEIGHBOUR), tuned, 0, budget_s)
            for seed in SEEDS:
                print(f"searching with seed {seed}", file=sys.stderr)
                searches[COLD].append(self._tune(session, spec(), Path(folder, f"cold{seed}.db"), seed, budget_s))
                beside = shutil.copy(tuned, f"{folder}/warm{seed}.db")
                searches[WARM].append(self._tune(session, spec(), Path(beside), seed, budget_s // 3 + 1))
                for strategy in PEER_STRATEGIES:
                    words = ["tune", strategy, str(seed), str(budget_s), str(SIDE)]
                    answer = ask_kernel_tuner(session, *words, **self._cold_caches(folder))
                    searches[strategy].append(leads_of(answer["trials"]))
            true_ms = self._time_again(session, [lead for runs in searches.values() for run in runs for lead in run])
        report = self._judge(searches, true_ms, budget_s)
        report.notes["Kernel Tuner"] = f"{answer['version']}, verifying nothing; its clock starts after its imports"
        return report

    @staticmethod
    def _cold_caches(folder: str) -> dict[str, str]:
        return dict.fromkeys(("POCL_CACHE_DIR", "XDG_CACHE_HOME"), tempfile.mkdtemp(dir=folder))

    def _tune(self, session: Session, words: list[str], store: Path, seed: int, budget_s: int) -> list[Lead]:
        command = [str(BUILD / "kjit/kjit"), "tune", *words, f"--seed={seed}", f"--budget={budget_s}", "--stop=limit"]
        environment = session.environment(KJIT_STORE=store, KJIT_LOG="1", **self._cold_caches(str(store.parent)))
        began_s = time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as tuner:
            log = [(time.perf_counter() - began_s, line) for line in tuner.stderr or ()]
        if tuner.returncode != 0:
            raise BenchError(f"kjit tune: {log[-1][1]}")
        matches = ((seconds, LOGGED_TRIAL.match(line)) for seconds, line in log)
        return leads_of([(seconds, float(match[2] or "inf"), match[1]) for seconds, match in matches if match])

    @staticmethod
    def _time_again(session: Session, leads: list[Lead]) -> dict[str, float]:
        """The least of the rounds' medians: on a shared machine, noise only adds time."""
        least_ms = min(lead.ms for lead in leads)
        times: dict[str, list[float]] = {lead.config: [] for lead in leads if lead.ms < CONTENDING * least_ms}
        print(f"timing {len(times)} configs again", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(session.rounds):
                for config, samples in times.items():
                    words = ["bench", *spec(), *config.split(), "--json"]
                    output, _ = session.execute("kjit", *words, KJIT_STORE=f"{folder}/store.db")
                    samples.append(json.loads(output)["median_ms"])
        return {config: min(samples) for config, samples in times.items()}

    @staticmethod
    def _judge(searches: dict[str, list[list[Lead]]], true_ms: dict[str, float], budget_s: int) -> Report:
        best = min(true_ms, key=lambda config: true_ms[config])
        enough = {config for config, ms in true_ms.items() if true_ms[best] / ms >= NEARLY}
        rows: list[dict[str, Cell]] = []
        seconds, trials = {}, {}
        for name, runs in searches.items():
            firsts = [next((lead for lead in run if lead.config in enough), None) for run in runs]
            seconds[name] = Spread.of([lead.seconds if lead else math.inf for lead in firsts])
            trials[name] = median(lead.trials if lead else math.inf for lead in firsts)
            rows.append(
                {
                    "search": name if name in (COLD, WARM) else f"Kernel Tuner, {name}",
                    "seeds that got there": sum(lead is not None for lead in firsts),
                    "seconds": seconds[name],
                    "trials": f"{trials[name]:g}",
                    "speed at the end / best": Spread.of(
                        [true_ms[best] / true_ms.get(run[-1].config, run[-1].ms) for run in runs]
                    ),
                }
            )
        peer_s = min(seconds[strategy].median for strategy in PEER_STRATEGIES)
        time_ratio, trial_ratio = seconds[COLD].median / min(peer_s, budget_s), trials[WARM] / trials[COLD]
        bound = "at most " if peer_s > budget_s else ""
        verdicts = [
            Verdict("kjit's time / Kernel Tuner's at most 0.5", f"{bound}{time_ratio:.2f}", time_ratio <= 0.5),
            Verdict("trials beside a tuned shape / cold at most 0.33", f"{trial_ratio:.2f}", 0 < trial_ratio <= 1 / 3),
        ]
        notes = {
            "figures": f"medians over {len(SEEDS)} seeds of {budget_s} s each; inf if a search never got there",
            "best": f"{best}, {true_ms[best]:.2f} ms; {len(enough)} configs of those found are within {NEARLY:g} of it",
        }
        return Report(rows, verdicts, notes, raw={"searches": searches, "ms": true_ms})
