"""Every table: its problems, fixed before any tuning, and its targets."""

from typing import Protocol

from ops.problems import conv, depthwise

from .calls import Calls
from .contenders import CLBLAST, KJIT, LIBXSMM, ONEDNN, OPENBLAS, UNTUNED
from .data import middles_of_tenths, read_data
from .dense import DENSE_TABLES, TRANSPOSES
from .depth import Depth
from .exported import Exported
from .live import Live
from .network import RESNET
from .overhead import Overhead
from .race import Race, Target, standing
from .reading import Reading
from .replay import Costs, Scores
from .report import Report
from .scale import Scale
from .session import Session
from .sparse import SPARSE_TABLES
from .startup import Startup
from .unseen import Unseen


def gemm(m: int, n: int, k: int, ta: int = 0, tb: int = 0) -> str:
    return f"gemm m={m} n={n} k={k}{' ta=1' * ta}{' tb=1' * tb}"


def deepbench_gemms() -> list[str]:
    """The distinct shapes under 20 GFLOP are put in order of size; these stand at the middle of each tenth."""
    rows = read_data("shapes/deepbench_gemm.csv")
    shapes = {tuple(int(row[column]) for column in ("m", "n", "k", "a_t", "b_t")) for row in rows}
    ranked = sorted((flops, m, n, k, ta, tb) for m, n, k, ta, tb in shapes if (flops := 2 * m * n * k) < 20e9)
    return [gemm(*shape[1:]) for shape in middles_of_tenths(ranked)]


AHEAD_OF_CLBLAST = Target(1, (CLBLAST,), on_each=True)


class Table(Protocol):
    @property
    def title(self) -> str: ...
    def run(self, session: Session) -> Report: ...


Tables = dict[str, Table]

OPENCL_TABLES: Tables = {
    "gemm-1024": Race(
        "f32 gemm, 1024³",
        lambda: [gemm(1024, 1024, 1024)],
        (Target(0.85, (OPENBLAS, ONEDNN)), AHEAD_OF_CLBLAST),
    ),
    "gemm-deepbench": Race(
        "f32 gemm, ten DeepBench shapes",
        deepbench_gemms,
        (Target(0.7, (OPENBLAS, ONEDNN)), AHEAD_OF_CLBLAST),
    ),
    "startup": Startup("From process start to result, first and second process", size=256, most_ratio=0.25),
    "export": Exported("Exported kernels beside kjit", sizes=(64, 256, 1024), least_ratio=0.98),
    "search-scores": Scores("The search on ten recorded spaces", {50: 0.90, 100: 0.96, 200: 0.985}),
    "search-costs": Costs("What the search itself costs", recorded="gemm-rtx3090", listed="hotspot_milo"),
    "search-live": Live("Tuning a 7 by 7 filter until it is nine tenths as fast as the best found", most_budget_s=36),
}

SMALL_GEMMS = [gemm(size, size, size) for size in (8, 16, 23, 32, 64, 128)] + [gemm(6, 9, 6)]
SKINNY_GEMMS = [gemm(1, 1024, 1024), gemm(8, 1024, 1024), gemm(1024, 8, 1024)]

CPU_RACES = {
    "cpu-f32": Race("f32 gemm, 1024³", lambda: [gemm(1024, 1024, 1024)], (standing(OPENBLAS, ONEDNN, ratio=0.95),)),
    "cpu-f64": Race(
        "f64 gemm, 1024³",
        lambda: [f"{gemm(1024, 1024, 1024)} dtype=f64"],
        (standing(OPENBLAS, ratio=0.95),),
        remark="oneDNN has no f64 product for CPUs",
    ),
    "cpu-small": Race(
        "f32 gemm, small and skinny",
        lambda: SMALL_GEMMS + SKINNY_GEMMS,
        (standing(OPENBLAS, ONEDNN, LIBXSMM, ratio=1.1),),
    ),
    "cpu-deepbench": Race(
        "f32 gemm, ten DeepBench shapes",
        deepbench_gemms,
        (standing(OPENBLAS, ONEDNN), Target(0.75, (KJIT,), subject=UNTUNED)),
    ),
    **DENSE_TABLES,
    **SPARSE_TABLES,
    "cpu-resnet": RESNET,
}

DEPTH_PROBLEMS = [gemm(1024, 1024, 1024), gemm(35, 700, 2560), conv(1, 56, 64, 64, 3), depthwise(1)[2]]

CPU_TABLES: Tables = {
    **CPU_RACES,
    "cpu-transpose": TRANSPOSES,
    "cpu-unseen": Unseen("Shapes that were never used while developing", tuple(CPU_RACES.values()), one_in=4),
    "cpu-depth": Depth("30 s of tuning against 5 minutes", DEPTH_PROBLEMS, long_s=300, least_ratio=0.95),
    "python-calls": Calls("What a call from Python costs", most_bound_us=5),
    "mtx": Reading("Reading Matrix Market files", least_ratio=0.7, most_growth=1.5),
    "cpu-overhead": Overhead("What kjit itself costs", gemm(8, 8, 8), gemm(1024, 1024, 1024), stored_problems=10_000),
    "store-scale": Scale("Commands on a large store", 1_000, 10_000, trials=100, most_growth=1.5, most_mb=500),
    "cpu-export": Exported("Exported kernels beside kjit", sizes=(8, 64, 256, 1024), least_ratio=0.98, most_ready_ms=5),
}

TABLES = OPENCL_TABLES | CPU_TABLES
