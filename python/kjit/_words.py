"""Python's keywords as the `key=value` words of specs and options, and a config's words as a dict."""

import numbers
import os
import re
import shlex
from collections.abc import Mapping

from ._errors import InputError
from ._views import dtype_word

CONTEXT_OPTIONS = frozenset(
    {"device", "threads", "store", "system_store", "cache_limit", "pool", "profile", "debug"}
    | {"background_share", "background_memory"}
)
PLAN_OPTIONS = frozenset(
    {"effort", "budget", "evals", "strategy", "stop", "seed", "deadline", "cache", "max_workspace", "deterministic"}
)
OPTIONS = CONTEXT_OPTIONS | PLAN_OPTIONS | {"progress"}


def spell(key: str, value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, tuple | list) and all(isinstance(item, numbers.Integral | str) for item in value):
        return ",".join(spell(key, item) for item in value) or "()"
    if word := dtype_word(value):
        return word
    if type(value).__name__ in ("bool", "bool_"):  # NumPy's
        return str(int(bool(value)))
    if type(value).__name__ == "device":  # PyTorch's
        return str(value)
    raise InputError(f"'{key}' is a {type(value).__name__}, and must be an array, a number, a string or a shape")


def words(values: Mapping[str, object]) -> str:
    return " ".join(f"{key}={shlex.quote(spell(key, value))}" for key, value in values.items())


class Config(dict[str, int | float | str]):
    """A value for each tuned parameter, and for a built-in op, its `variant`. As a string, it pins them in a spec."""

    @classmethod
    def parse(cls, text: str) -> "Config":
        pairs = (word.partition("=") for word in shlex.split(text))
        return cls((key, _read(value)) for key, _, value in pairs)

    def __str__(self) -> str:
        return words(self)


def _read(word: str) -> int | float | str:
    if re.fullmatch(r"-?(0|[1-9]\d*)", word):
        return int(word)
    return float(word) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*)?(e[-+]?\d+)?", word) else word
