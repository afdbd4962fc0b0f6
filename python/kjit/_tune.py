"""Searching for a problem's fastest config."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._arguments import Arguments
from ._context import Spec, context_for, define, recent, spec_text
from ._errors import Error, InputError
from ._library import Handle, encode, library
from ._plan import plan_options
from ._source import needs_translating, translate
from ._views import describe
from ._watch import watched
from ._words import Config, words


@dataclass(frozen=True)
class Result:
    """The winner, which is also in the store. A range has the counts of all its buckets, and the rest of the last."""

    config: Config
    best_ms: float
    default_ms: float | None  # None if the default config failed
    trials: int  # with those of earlier searches
    failed: int
    exhaustive: bool  # every valid config has been tried
    problem: str  # as the store has it
    spec: str  # for `run`, with arrays that lie as these did
    device: str


def _search(spec: str, keywords: Mapping[str, Any], expect: Mapping[str, Any]) -> Result:
    inputs, expected = Arguments(keywords), Arguments(expect)
    for name in expect.keys() - expected.views.keys():
        raise InputError(f"expect['{name}'] must be an array")
    context = context_for(spec, inputs if inputs.views else Arguments({**keywords, **expect}))
    for arguments in (inputs, expected):
        context.must_copy(arguments)
        context.wait_for(arguments)

    texts = encode(f"{spec} {words(inputs.values)}"), plan_options(inputs)
    reply = watched(
        lambda: Handle(
            "reply", library.kjit_tune, context.pointer, *texts, *describe(inputs.views), *describe(expected.views)
        ),
        inputs.options.get("progress"),
        recent.clear,
    )
    return Result(
        Config.parse(reply.text("config")),
        reply.number("best_ms"),
        reply.number("default_ms") or None,
        int(reply.number("trials")),
        int(reply.number("failed")),
        bool(reply.number("exhaustive")),
        reply.text("problem"),
        reply.text("spec"),
        context.device,
    )


def tune(spec: Spec, /, *, expect: Mapping[str, Any] | None = None, **keywords: Any) -> Result:
    """Searches on copies of the arrays, and stores the winner. `expect` has the right results for any outputs.

    Keywords are as for `run`; `budget` and `evals` limit the search, which goes on from earlier ones.

    In place of a spec may stand a kernel's source or file, with keywords as in Kernel Tuner: `kernel_name`,
    `problem_size`, `arguments`, `tune_params`, `restrictions`, `grid_div_x` to `z`, `block_size_names`, `answer`,
    `atol`, `compiler_options` and `lang`."""
    if not needs_translating(spec, keywords):
        return _search(spec_text(spec), keywords, expect or {})
    template = translate(spec, keywords, expect or {})
    define(template.unique_name, template.text)
    try:
        return _search(template.unique_name, template.keywords, template.expect)
    except Error as error:
        raise type(error)(template.renumber(str(error))) from None
