"""A kernel's source and Kernel Tuner's keywords, as a template: each keyword becomes a pragma before the source."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from ._context import Spec
from ._errors import InputError
from ._kinds import kind_of
from ._views import dtype_word
from ._words import OPTIONS

AXES = "xyz"
KEYWORDS = frozenset(
    {"kernel_name", "problem_size", "arguments", "tune_params", "restrictions", "block_size_names", "answer", "atol"}
    | {"compiler_options", "lang", *(f"grid_div_{axis}" for axis in AXES)}
)
DEFAULT_BLOCK = (256, 1, 1)  # where no parameter gives it, as in Kernel Tuner
RELATIVE_TOLERANCE = 1e-5  # beside `atol`, as in numpy.allclose

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_ATTRIBUTE = re.compile(r"\b__\w+__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")  # such as __launch_bounds__(256)
_KERNEL = re.compile(r"\b(?:__global__|__kernel|kernel)\s+(?:\w+\s+)*(\w+)\s*\(")


@dataclass
class Template:
    name: str
    pragmas: list[str]
    source: str
    keywords: dict[str, Any]
    expect: dict[str, Any]

    @property
    def text(self) -> str:
        return "".join(f"#pragma kjit {' '.join(line.splitlines())}\n" for line in self.pragmas) + self.source

    @property
    def unique_name(self) -> str:
        """So that the spec of a result still means this text when another kernel of the same name has been tuned."""
        return f"{hashlib.sha256(self.text.encode(errors='replace')).hexdigest()[:12]}-{self.name}"

    def renumber(self, message: str) -> str:
        """Has an error count the source's own lines, and quote a pragma that the caller never saw."""

        def place(match: re.Match[str]) -> str:
            line = int(match[1]) - len(self.pragmas)
            return f"{self.name}:{line}:" if line > 0 else f"{self.name}: in '{self.pragmas[line - 1]}':"

        return re.sub(rf"{re.escape(self.name)}:(\d+):", place, message.replace(self.unique_name, self.name))


def _is_source(spec: Spec) -> bool:
    return isinstance(spec, str) and ("{" in spec or "#pragma" in spec)


def needs_translating(spec: Spec, keywords: Mapping[str, Any]) -> bool:
    return _is_source(spec) or not KEYWORDS.isdisjoint(keywords)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else [value] if isinstance(value, str | Integral) or callable(value) else list(value)


def _literal(value: Any) -> str:
    return repr(value.item() if hasattr(value, "item") else value)


def _space(given: Mapping[str, Any]) -> Iterator[str]:
    for name, values in given.get("tune_params", {}).items():
        yield f"tune {name} = [{', '.join(map(_literal, _listed(values)))}]"
    for test in _listed(given.get("restrictions")):
        if not isinstance(test, str):
            raise InputError("a restriction must be a string, such as 'block_size_x * block_size_y <= 256'")
        yield f"require {test}"


def _flags(given: Mapping[str, Any]) -> Iterator[str]:
    for option in _listed(given.get("compiler_options")):
        yield f"flag {option!r}"


def _declare(template: Template, name: str, value: Any, atol: float | None) -> None:
    """Any array may be written. Its shape is a key, so each size has a winner of its own."""
    if kind := kind_of(value.__class__):
        margin = f" within({atol!r}, {RELATIVE_TOLERANCE})" if atol is not None else ""
        dtype = kind.view(value).form.dtype
        template.pragmas += [f"sizes {name}_shape", f"inout {name}: {dtype}[*{name}_shape]{margin}"]
        template.keywords[name] = value
    elif dtype := dtype_word(type(value)) or {int: "i32", float: "f32"}.get(type(value), ""):
        template.pragmas.append(f"scalar {name}: {dtype} = {_literal(value)}")
    else:
        raise InputError(f"the argument '{name}' is a {type(value).__name__}, and must be an array or a number")


def _launch(template: Template, given: Mapping[str, Any], kernel: str, names: Sequence[str]) -> Iterator[str]:
    sizes, tuned = _listed(given.get("problem_size")), given.get("tune_params", {})
    if not 1 <= len(sizes) <= len(AXES) or any(map(callable, sizes)):
        raise InputError("a kernel with no `#pragma kjit launch` needs a problem_size: one to three numbers")
    macros = [*_listed(given.get("block_size_names")), *[None] * len(AXES)]
    block, grid = [], []
    for axis, size, macro, usual in zip(AXES, [*sizes, 1, 1], macros, DEFAULT_BLOCK, strict=False):
        macro = macro or f"block_size_{axis}"
        block.append(macro if macro in tuned else str(usual))
        if macro not in tuned:
            yield f"flag '-D{macro}={usual}'"
        if isinstance(size, Integral) and size != 1:
            template.keywords[f"problem_size_{axis}"], size = size, f"problem_size_{axis}"
            template.pragmas.insert(1, f"size {size}")
        divisors = given.get(f"grid_div_{axis}")
        divisor = " * ".join(f"({each})" for each in (block[-1:] if divisors is None else _listed(divisors)))
        grid.append(f"cdiv({size}, {divisor or 1})")
    yield "flag '-Dkernel_tuner=1'"
    yield f"launch {kernel!r}({', '.join(names)}) grid({', '.join(grid)}) block({', '.join(block)})"


def _find_kernel(source: str) -> str:
    names = set(_KERNEL.findall(_ATTRIBUTE.sub(" ", _COMMENT.sub(" ", source))))
    if len(names) != 1:
        raise InputError(f"give a kernel_name, since the source has {' and '.join(sorted(names)) or 'no kernel'}")
    return str(names.pop())


def _extension(spec: Spec, source: str, language: str | None) -> str:
    if language:
        if language.lower() not in ("cuda", "opencl"):
            raise InputError(f"unknown lang '{language}' (there are CUDA and OpenCL)")
        return ".cu" if language.lower() == "cuda" else ".cl"
    if not _is_source(spec) and Path(spec).suffix in (".cu", ".cl"):
        return Path(spec).suffix
    return ".cu" if "__global__" in source else ".cl"


def _add_arguments(template: Template, given: Mapping[str, Any]) -> list[str]:
    """Without `arguments`, they are the other keywords, in their order."""
    arguments = given.get("arguments")
    if arguments is None:
        arguments = {name: template.keywords.pop(name) for name in list(template.keywords) if name not in OPTIONS}
    elif not isinstance(arguments, Mapping):
        arguments = {f"argument{place}": value for place, value in enumerate(arguments)}
    for name, value in arguments.items():
        _declare(template, name, value, given.get("atol"))

    answers = given.get("answer", [None] * len(arguments))
    if len(answers) != len(arguments):
        raise InputError(f"answer has {len(answers)} items, and there are {len(arguments)} arguments")
    template.expect |= {name: each for name, each in zip(arguments, answers, strict=True) if each is not None}
    return list(arguments)


def translate(spec: Spec, keywords: Mapping[str, Any], expect: Mapping[str, Any]) -> Template:
    given = {key: value for key, value in keywords.items() if key in KEYWORDS and value is not None}
    others = {key: value for key, value in keywords.items() if key not in KEYWORDS}
    if not isinstance(given.get("tune_params", {}), Mapping):
        raise InputError("tune_params must be a dict, with a list of values for each parameter")
    try:
        source = os.fspath(spec) if _is_source(spec) else Path(spec).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read the kernel '{spec}': {error}") from None
    extension = _extension(spec, source, given.get("lang"))
    template = Template("", [], source, others, dict(expect))
    headers = [] if _is_source(spec) else [f"path {str(Path(spec).resolve().parent)!r}"]

    if op := re.search(r"^\s*#\s*pragma\s+kjit\s+op\s+(\w+)", source, re.MULTILINE):
        if extra := given.keys() - {"tune_params", "restrictions", "compiler_options", "lang"}:
            raise InputError(f"{min(extra)} is for a kernel with no pragmas, and this one has its own")
        template.name, template.pragmas = op[1] + extension, [*_space(given), *_flags(given), *headers]
        return template

    kernel = given.get("kernel_name") or _find_kernel(source)
    name = re.sub(r"\W+", "_", kernel).strip("_")
    template.name, template.pragmas = name + extension, [f"op {name}"]
    names = _add_arguments(template, given)
    steps = list(_launch(template, given, kernel, names))
    template.pragmas += [*_space(given), *_flags(given), *headers, *steps]
    return template
