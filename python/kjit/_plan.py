"""Plans: one problem, ready to run."""

from collections.abc import Hashable, Mapping
from typing import Any

from ._arguments import Arguments
from ._call import Binding, Call, workspace_bytes
from ._context import Context, Spec, context_for, recent, spec_text
from ._errors import InputError
from ._layout import Layout, signature
from ._library import Handle, encode, library
from ._views import describe
from ._watch import watched
from ._words import PLAN_OPTIONS, Config, words

MOST_LAYOUTS = 4096


def plan_options(arguments: Arguments) -> bytes:
    return encode(words({key: value for key, value in arguments.options.items() if key in PLAN_OPTIONS}))


def infer(context: Context, spec: str, arguments: Arguments, more_keys: Mapping[str, object]) -> Layout:
    arrays = describe(arguments.views, with_addresses=not context.must_copy(arguments))
    whole = encode(f"{spec} {words({**more_keys, **arguments.values})}")
    return Layout(Handle("reply", library.kjit_infer, context.pointer, whole, *arrays))


def create_plan(context: Context, layout: Layout, arguments: Arguments) -> Handle:
    """Gives it those of the arrays that are constant."""
    binding = Binding(context, arguments)
    for slot in layout.slots:
        if slot.is_constant:
            if slot.name not in arguments.views:
                raise InputError(f"{layout.spec}: the array '{slot.name}' is constant, so the plan needs it now")
            binding.add_array(slot)
    for copy in binding.before:
        copy()
    if binding.args:
        context.wait_for(arguments)

    spec, options = encode(layout.spec), plan_options(arguments)
    return watched(
        lambda: Handle("plan", library.kjit_plan_create, context.pointer, spec, options, *binding.pack()),
        arguments.options.get("progress"),
        recent.clear,
    )


class Plan:
    """One problem, compiled. Calling it with its arrays and scalars runs it, and gives what it writes."""

    def __init__(self, context: Context, layout: Layout, handle: Handle) -> None:
        self._context, self._layout, self._handle = context, layout, handle
        self._layouts: dict[Hashable, Layout] = {}

    def __call__(self, /, **arguments: Any) -> Any:
        return self.bind(**arguments)()

    def bind(self, /, **arguments: Any) -> Call:
        """Does all that a run takes but the run itself. Outputs that are not given are made now, once."""
        given = Arguments(arguments, options=frozenset())
        key = signature(given, self._layout.scalars, self._layout.align_bytes)
        if not (layout := self._layouts.get(key)):
            layout = self._fit(given)
            if len(self._layouts) >= MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[key] = layout
        return Call(self._context, self._handle, layout, given)

    def _fit(self, given: Arguments) -> Layout:
        arrays = describe(given.views, with_addresses=not self._context.must_copy(given))
        values = encode(words(given.values))
        layout = Layout(Handle("reply", library.kjit_plan_infer, self._handle.pointer, values, *arrays))
        for slot in layout.slots:
            if slot.is_constant and slot.name in given.views:
                raise InputError(f"{self.problem}: '{slot.name}' is constant, so the plan has had it since it was made")
        layout.check_run(given)
        return layout

    def text(self, key: str) -> str:
        """As kjit_plan_text: `plan.text("config m=100")`."""
        return self._handle.text(key)

    def number(self, key: str) -> float:
        """As kjit_plan_number: `plan.number("generation")`."""
        return self._handle.number(key)

    @property
    def problem(self) -> str:
        return self.text("problem")

    @property
    def origin(self) -> str:
        """Where its config comes from: "winner", "nearest" or "default"."""
        return self.text("origin")

    @property
    def config(self) -> Config:
        return Config.parse(self.text("config"))

    @property
    def workspace_bytes(self) -> int:
        """The length of a uint8 array that a run may be given as `workspace`, in place of the plan's own."""
        return workspace_bytes(self._handle)

    @property
    def device(self) -> str:
        return self._context.device

    def __repr__(self) -> str:
        return f"<kjit.Plan {self.problem} on {self.device}>"


def plan(spec: Spec, /, **keywords: Any) -> Plan:
    """Makes a plan. Arrays given here are constant: the plan copies them, may repack them, and its runs leave them out.

    Other keywords are options, such as effort="background", or else keys of the spec."""
    spec, arguments = spec_text(spec), Arguments(keywords)
    context = context_for(spec, arguments)
    constants = [name for name, view in arguments.views.items() if view.array is not None]
    layout = infer(context, spec, arguments, {"constant": constants} if constants and "constant=" not in spec else {})
    for slot in layout.slots:
        if slot.name in constants and not slot.is_constant:
            raise InputError(f"{layout.spec}: '{slot.name}' is given to the plan, but `constant` leaves it out")
    return Plan(context, layout, create_plan(context, layout, arguments))
