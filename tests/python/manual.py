"""Reading the manual's fenced blocks."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Block:
    language: str
    file: str  # that it is to be saved as, if any
    text: str


def blocks_of(page):
    fences = re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [Block(*fence) for fence in fences]
