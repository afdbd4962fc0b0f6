"""Keeping docs/benchmarks.md. Each table has one block there, and the standings and the chart are made from
those blocks, so that tables can be measured again one by one."""

import re
from collections.abc import Callable
from dataclasses import astuple
from statistics import median

from .chart import draw_chart
from .race import LIMIT, MEAN, PROBLEM, RATIO, TIME
from .report import Cell, Report, Spread, grid
from .session import ROOT, BenchError
from .unseen import ORIGINAL

PAGE, CHART = ROOT / "docs/benchmarks.md", ROOT / "docs/speed.svg"
UNSEEN = "cpu-unseen"

LARGE_US = 1000  # work is large if its fastest peer takes so long
LEAST_SMALL, LEAST_LARGE, LEAST_ANY = 1.25, 1.0, 0.85
RANKED = 8

FAMILIES = {
    "small and skinny gemm": ["cpu-small"],
    "larger gemm": ["cpu-f32", "cpu-f64", "cpu-deepbench"],
    "maps, sums and norms in cache": ["cpu-cached"],
    "the same beyond the cache": ["cpu-streams"],
    "fused chains": ["cpu-fused"],
    "direct conv2d, and pooling": ["cpu-conv", "cpu-depthwise", "cpu-window"],
    "spmv": ["cpu-spmv"],
    "trsv": ["cpu-trsv"],
    "ResNet-18": ["cpu-resnet"],
}

Row = dict[str, str]


def publish(name: str, command: str, report: Report) -> None:
    page = _put(PAGE.read_text(), name, f"{report.markdown()}; command: `{command}`")
    families = {title: [row for table in tables for row in _rows(page, table)] for title, tables in FAMILIES.items()}
    if all(_rows(page, table) for tables in FAMILIES.values() for table in tables):
        seen = [row for rows in families.values() for row in rows]
        page = _put(page, "standings", _standings(seen, _rows(page, UNSEEN)))
        page = _put(page, "ranking", _ranking(seen))
        CHART.write_text(_chart(families))
    PAGE.write_text(page)


def _block(page: str, name: str) -> re.Match[str]:
    if not (found := re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)):
        raise BenchError(f"{PAGE} has no block '{name}'")
    return found


def _put(page: str, name: str, text: str) -> str:
    start, end = _block(page, name).span(1)
    return f"{page[:start]}{text}\n{page[end:]}"


def _rows(page: str, name: str) -> list[Row]:
    lines = [line[2:-2].split(" | ") for line in _block(page, name)[1].splitlines() if line.startswith("| ")]
    rows = [dict(zip(lines[0], cells, strict=True)) for cells in lines[2:]]
    return [row for row in rows if RATIO in row and row[PROBLEM] != MEAN]


def _spread(row: Row) -> Spread:
    return Spread(*map(float, re.findall(r"[\d.]+", row[RATIO])))


def _ratio(row: Row) -> float:
    return _spread(row).median


def _is_large(row: Row) -> bool:
    return float(row[TIME].replace(",", "")) * _ratio(row) >= LARGE_US


def _is_spectral(row: Row) -> bool:
    return row.get("variant") in ("winograd", "fft")


def _is_like_for_like(row: Row) -> bool:
    """Sparse ops gain by a layout of their own, and Winograd and FFT by doing less arithmetic than their peer."""
    return not row[PROBLEM].startswith(("spmv", "trsv")) and not _is_spectral(row)


def _mean(rows: list[Row]) -> Spread:
    return Spread.mean([_spread(row) for row in rows])


def _median(rows: list[Row]) -> Spread:
    return Spread(*(median(each) for each in zip(*(astuple(_spread(row)) for row in rows), strict=True)))


def _worst(rows: list[Row]) -> Spread:
    return _spread(min(rows, key=_ratio))


def _standings(seen: list[Row], unseen: list[Row]) -> str:
    """An unseen shape counts wherever the problem that it was drawn from does."""

    def line(work: str, least: float, figure: Callable[[list[Row]], Spread], rows: list[Row]) -> dict[str, Cell]:
        named = {row[PROBLEM]: row for row in rows}
        target = f"{least:g}: {'met' if figure(rows).median >= least else '**MISSED**'}" if least else ""
        cells: dict[str, Cell] = {"work": work, "count": len(rows), RATIO: figure(rows), "target": target}
        if drawn := [row for row in unseen if row[ORIGINAL] in named]:
            change = figure(drawn).median / figure([named[row[ORIGINAL]] for row in drawn]).median
            cells |= {"unseen": len(drawn), "on those": figure(drawn), "beside their originals": f"{change - 1:+.0%}"}
        return cells

    lines = []
    for work, least, is_large in ("small", LEAST_SMALL, False), ("large", LEAST_LARGE, True):
        rows = [row for row in seen if _is_large(row) == is_large]
        lines += [
            line(f"**{work}**: geometric mean", least, _mean, rows),
            line("the same without sparse ops, Winograd and FFT", 0, _mean, list(filter(_is_like_for_like, rows))),
            line("median", 0, _median, rows),
        ]
    return grid([*lines, line("**the worst one**", LEAST_ANY, _worst, seen)])


def _chart(families: dict[str, list[Row]]) -> str:
    dots = {title: [row for row in rows if not _is_spectral(row)] for title, rows in families.items()}
    dots["conv2d by Winograd or FFT"] = [row for rows in families.values() for row in rows if _is_spectral(row)]
    return draw_chart({title: list(map(_ratio, rows)) for title, rows in dots.items() if rows})


def _ranking(seen: list[Row]) -> str:
    limited = sorted((row for row in seen if row.get(LIMIT)), key=lambda row: float(row[LIMIT]))
    rows: list[dict[str, Cell]] = [
        {"furthest behind a peer": f"`{behind[PROBLEM]}`", "furthest from the limit": f"`{short[PROBLEM]}`"}
        for behind, short in zip(sorted(seen, key=_ratio)[:RANKED], limited, strict=False)
    ]
    return grid(rows)
