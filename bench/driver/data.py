"""The public data that some tables need."""

import csv
import os
from pathlib import Path
from typing import TypeVar

from .session import Skipped

T = TypeVar("T")


def data_path(name: str) -> Path:
    folder = os.environ.get("KJIT_DATA")
    if not folder or not (path := Path(folder, name)).is_file():
        raise Skipped(f"KJIT_DATA must name a folder that holds {name}")
    return path


def read_data(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(data_path(name).read_text().splitlines()))


def middles_of_tenths(ranked: list[T]) -> list[T]:
    return [ranked[(2 * tenth + 1) * len(ranked) // 20] for tenth in range(10)]
