"""The README's chart: a dot for each workload, at its ratio to its fastest peer. It suits light and dark pages."""

import math
from statistics import geometric_mean

WIDTH, LEFT, RIGHT, TOP, ROW = 780, 244, 60, 36, 28
TICKS = (0.5, 1, 2, 4, 8)
INK, AHEAD, BEHIND = "#808890", "#2b8ad6", "#e0712c"


def draw_chart(families: dict[str, list[float]]) -> str:
    ratios = [*TICKS, *(ratio for each in families.values() for ratio in each)]
    low, high = math.log(min(ratios)), math.log(max(ratios))
    bottom = TOP + ROW * len(families)

    def across(ratio: float) -> str:
        return f"{LEFT + (math.log(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT):.1f}"

    def text(x: float | str, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'

    parts = [
        text(LEFT, 18, "start", "kjit's speed / its fastest peer's, on two CPU threads"),
        text(WIDTH - 4, 18, "end", "mean"),
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{across(tick)} {TOP}V{bottom}" stroke="{INK}" opacity="{1 if tick == 1 else 0.25}"/>')
        parts.append(text(across(tick), bottom + 16, "middle", f"{tick:g}&#215;"))
    for row, (title, each) in enumerate(families.items()):
        y = TOP + ROW * row + ROW // 2
        parts += [text(LEFT - 14, y + 4, "end", title), text(WIDTH - 4, y + 4, "end", f"{geometric_mean(each):.2f}")]
        parts += [
            f'<circle cx="{across(ratio)}" cy="{y}" r="5" fill="{AHEAD if ratio >= 1 else BEHIND}" opacity="0.65"/>'
            for ratio in each
        ]
    size = f'width="{WIDTH}" height="{bottom + 24}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">'
    return "\n".join([opening, *parts, "</svg>\n"])
