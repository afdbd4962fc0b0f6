"""Running a spec on arrays, with a plan that is made when it is first needed."""

from typing import Any

from ._arguments import Arguments
from ._call import Call
from ._context import Spec, context_for, recent, spec_text, template_of
from ._layout import MOST_ALIGN_BYTES, USUAL_ALIGN_BYTES, signature
from ._plan import create_plan, infer

MOST_RECENT = 512


def bind(spec: Spec, /, **keywords: Any) -> Call:
    """As `run`, but gives the call, which can then be made many times at little cost."""
    spec, arguments = spec_text(spec), Arguments(keywords)
    align_bytes = MOST_ALIGN_BYTES if "align" in spec or "align" in keywords else USUAL_ALIGN_BYTES
    names = (spec, *arguments.values)  # which of them are scalars, only the library can tell
    if known := recent.get((spec, signature(arguments, recent.get(names, frozenset()), align_bytes))):
        context, plan, layout = known
        return Call(context, plan, layout, arguments)

    context = context_for(spec, arguments)
    layout = infer(context, spec, arguments, {})
    layout.check_run(arguments)
    plan = create_plan(context, layout, arguments)

    # A template's file may be edited, and the contents of a constant may change.
    if not template_of(spec) and not any(slot.is_constant for slot in layout.slots):
        if len(recent) >= MOST_RECENT:
            recent.clear()
        recent[names] = layout.scalars
        recent[spec, signature(arguments, layout.scalars, align_bytes)] = context, plan, layout
    return Call(context, plan, layout, arguments)


def run(spec: Spec, /, **keywords: Any) -> Any:
    """Runs a spec once, and gives the array that it writes, or a tuple of several. Those not given are made.

    Shapes, dtypes, strides and the device come from the arrays. Other keywords are options, such as effort="tune", or
    else keys of the spec."""
    return bind(spec, **keywords)()
