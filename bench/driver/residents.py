"""Contenders that live through a problem's rounds, as imports and large arrays are too dear for each turn.

Between its turns a process is stopped, so none of its threads can spin. The ways are in ops/ways/."""

import json
import select
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from ops.spec import Spec

from .contenders import KJIT, Contender, Players, Turn, prepare_store
from .session import BUILD, PATIENCE_S, ROOT, BenchError, Session, beyond_cache

NUMPY = Contender("NumPy", ("numpy.eager",))
PYTORCH = Contender("PyTorch", ("pytorch.eager",))
COMPILED = Contender("torch.compile", ("pytorch.compiled",))
ONEDNN_PLAIN = Contender("oneDNN", ("onednn.plain",))
ONEDNN_WINDOWS = Contender("oneDNN", ("onednn.plain", "onednn.preferred", "onednn.blocked"))
LIBXSMM_TRANSPOSE = Contender("LIBXSMM", ("libxsmm.transpose",))

# Whatever the problem, these do their own.
STREAMS = {"streams.copy": "map expr=x", "streams.triad": "map expr='x * 3 + y'", "streams.read": "reduce fn=sum"}
BANDWIDTH = Contender("bandwidth", tuple(STREAMS))

MOST_TRIES = 3  # at a turn whose calls are so short that noise can hide them in their overhead

SETTINGS: dict[str, str | Path] = {
    # What a peer frees stays with it, so that allocating a result costs no page faults.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
    "THP_MEM_ALLOC_ENABLE": "1",  # PyTorch's large arrays get huge pages, as NumPy's do
    "TORCHINDUCTOR_CACHE_DIR": BUILD / "inductor-cache",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",  # so it starts no workers, which would not be stopped
    "PYTHONPATH": ROOT / "bench",
}


@cache
def install(peer: str) -> None:
    if subprocess.run([ROOT / "bench/build", "--peer", peer]).returncode != 0:
        raise BenchError(f"could not install {peer}")


def python(peer: str) -> Path:
    install(peer)
    return BUILD / peer / "bin/python"


def _command(way: str, spec: str) -> list[str | Path]:
    module = way.partition(".")[0]
    if module == "mkl":
        install(module)
    return [python(module if module in ("pytorch", "scipy") else "numpy"), "-sPm", "ops", way, spec]


class Resident:
    def __init__(
        self, session: Session, what: str, command: list[str | Path], problems: int = 1, **settings: str | Path
    ) -> None:
        self._what, self._patience_s = what, problems * session.budget_s + PATIENCE_S
        self._process = subprocess.Popen(
            command,
            env=session.environment(**SETTINGS | settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def hear(self) -> Any:
        """Its next answer, after which it is stopped. Its complaints go straight to the user."""
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], self._patience_s)[0]:
            raise BenchError(f"{self._what}: no answer after {self._patience_s} s")
        if not (line := self._process.stdout.readline()):
            raise BenchError(f"{self._what}: exit status {self._process.wait()}")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def take_turn(self, work: float, facts: dict[str, str]) -> Turn:
        assert self._process.stdin
        for _ in range(MOST_TRIES):
            self._process.send_signal(signal.SIGCONT)
            self._process.stdin.write(b"\n")
            times = self.hear()
            if (net_ms := times["call_ms"] - times["overhead_ms"]) > 0:
                return Turn(work / net_ms / 1e6, net_ms, facts)
        raise BenchError(f"{self._what}: a call took no longer than one on tiny arrays; is the machine busy?")

    def close(self) -> None:
        with self._process:
            self._process.kill()


@contextmanager
def residents(count: Callable[[Spec], int], session: Session, spec: str, ways: list[str]) -> Iterator[Players]:
    """kjit is tuned as it starts, alone. A speed is of the work that `count` gives."""
    players: Players = {}
    with ExitStack() as stack:
        for way in ways:
            own_spec = f"{STREAMS[way]} shape={beyond_cache(4096)},4096" if way in STREAMS else spec
            what = f"{way} at {own_spec}"
            if way in KJIT.ways:
                options, store = f"effort=tune budget={session.budget_s}s", prepare_store(session, spec)
                resident = Resident(
                    session, what, _command("kjit.plan", spec), BENCH_PLAN_OPTIONS=options, KJIT_STORE=store
                )
            else:
                resident = Resident(session, what, _command(way, own_spec))
            if facts := stack.enter_context(closing(resident)).hear():
                if facts.get("origin", "winner") != "winner":
                    raise BenchError(f"{spec}: kjit ran its {facts['origin']} config, not the winner")
                players[way] = partial(resident.take_turn, count(Spec.parse(facts["problem"])), facts)
        yield players
