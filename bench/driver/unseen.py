"""A table of problems like the others, in sizes that are drawn afresh, so that nothing was fitted to them."""

import random
import re
from dataclasses import dataclass, replace

from ops.spec import Spec

from .race import PROBLEM, RATIO, TIME, Race
from .report import Report
from .session import Session

ORIGINAL = "drawn from"


@dataclass(frozen=True)
class Unseen:
    title: str
    races: tuple[Race, ...]
    one_in: int

    def run(self, session: Session) -> Report:
        draw, report = random.Random(session.seed), Report(notes={"seed": str(session.seed)})
        for race in self.races:
            targets = tuple(replace(target, ratio=0) for target in race.targets if target.is_standing)
            originals = {other: spec for spec in race.list_specs() if (other := redrawn(spec, draw)) != spec}
            others = list(originals)
            specs = others[draw.randrange(min(self.one_in, len(others) or 1)) :: self.one_in]
            if not targets or not (specs := [spec for spec in specs if session.only.search(spec)]):
                continue
            part = replace(race, list_specs=specs.copy, targets=targets, shows_limit=False).run(session)
            for spec, row in zip(specs, part.rows, strict=False):
                report.rows.append({PROBLEM: spec, ORIGINAL: originals[spec], TIME: row[TIME], RATIO: row[RATIO]})
            report.raw |= part.raw
        return report


def redrawn(text: str, draw: random.Random) -> str:
    """Each size above 4 but a window's moves by up to a third. Sizes that must agree do, and a file's stay."""
    spec = Spec.parse(text)
    drawn: dict[tuple[int, str], str] = {}

    def other(size: str, label: str) -> str:
        old = new = int(size)
        while new == old > 4:
            new = round(old * draw.uniform(2 / 3, 4 / 3))
        return drawn.setdefault((old, label), str(new))

    keys = dict(spec.keys)
    for key, value in spec.keys.items():
        if key in ("m", "n", "k"):
            keys[key] = other(value, key)
        elif key.endswith("shape") or key == "groups":
            sizes = value.split(",")
            moved = 2 if key == "filter_shape" else len(sizes)
            keys[key] = ",".join([other(size, "") for size in sizes[:moved]] + sizes[moved:])
        elif key == "matrix" and (generated := re.fullmatch(r"(stencil\d+|powerlaw|banded)-(\d+)", value)):
            keys[key] = f"{generated[1]}-{min(int(other(generated[2], '')), int(generated[2]) * 11 // 10)}"  # in memory
    return text if keys == spec.keys else str(Spec(spec.op, keys))
