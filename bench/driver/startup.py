"""A table of start-up times: `kjit run` from process start to result, with an empty store and then with its own."""

import json
import math
import random
import sys
import tempfile
from array import array
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .report import Cell, Report, Spread, Verdict
from .session import BenchError, Session

SAMPLES = 200
TOLERANCE = 8 * 2.0**-23  # as in gemm/workload.c


@dataclass(frozen=True)
class Start:
    ms: float
    compiled: int


@dataclass(frozen=True)
class Startup:
    title: str
    size: int
    most_ratio: float  # of the second process's time to the first's

    def run(self, session: Session) -> Report:
        [spec] = session.select([f"gemm m={self.size} n={self.size} k={self.size}"])
        print(f"{spec}: starting", file=sys.stderr)
        firsts, seconds = zip(*(self._start_twice(session, spec) for _ in range(session.rounds)), strict=True)

        ratio = Spread.of_ratios([start.ms for start in seconds], [start.ms for start in firsts])
        compiled = max(start.compiled for start in seconds)
        row: dict[str, Cell] = {
            "problem": spec,
            "first, ms": median(start.ms for start in firsts),
            "first, compiled": max(start.compiled for start in firsts),
            "second, ms": median(start.ms for start in seconds),
            "second, compiled": compiled,
            "second / first, in time": ratio,
        }
        verdicts = [
            Verdict("the second process compiles nothing", str(compiled), compiled == 0),
            Verdict(f"second / first at most {self.most_ratio:g}", str(ratio), ratio.median <= self.most_ratio),
        ]
        return Report([row], verdicts, raw={"first": firsts, "second": seconds})

    def _start_twice(self, session: Session, spec: str) -> tuple[Start, Start]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            a, b = (self._write_matrix(folder / f"{operand}.npy") for operand in "ab")
            files = ["--in", f"a={folder}/a.npy", "--in", f"b={folder}/b.npy", "--out", f"c={folder}/c.npy"]

            def start() -> Start:
                # Each process finds the driver's cache empty, so only the store can save it a compile.
                settings = {"KJIT_STORE": f"{folder}/store.db", "POCL_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
                output, ms = session.execute("kjit", "run", *spec.split(), *files, "--json", **settings)
                self._check(a, b, folder / "c.npy")
                (folder / "c.npy").unlink()
                return Start(ms, json.loads(output)["compiled"])

            return start(), start()

    def _write_matrix(self, path: Path) -> "array[float]":
        generator = random.Random(path.name)
        values = array("f", (generator.uniform(-1, 1) for _ in range(self.size**2)))
        header = repr({"descr": "<f4", "fortran_order": False, "shape": (self.size, self.size)})
        path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + f"{header:117}\n".encode() + values.tobytes())
        return values

    def _check(self, a: "array[float]", b: "array[float]", product: Path) -> None:
        n = self.size
        c = array("f", product.read_bytes()[-n * n * a.itemsize :])
        for place in random.Random(0).sample(range(n * n), SAMPLES):
            i, j = divmod(place, n)
            terms = [a[i * n + p] * b[p * n + j] for p in range(n)]
            if not math.isclose(c[place], sum(terms), abs_tol=TOLERANCE * sum(map(abs, terms))):
                raise BenchError(f"kjit run: wrong result: c[{i}, {j}] is {c[place]}, not {sum(terms)}")
