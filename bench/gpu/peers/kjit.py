"""kjit, for any op; and the kernel that gives a plain product the benchmarks' epilogue."""

from driver.session import BenchError

from ..match.device import Arrays, Launch, Plan
from ..match.field import Entry, Field
from ..problem import GELU_RESIDUAL, kernel


def plan(field: Field) -> Entry:
    facts = {key: field.plan.text(key) for key in ("origin", "config")}
    return field.enter(field.plan.bind, version=field.device.version, **facts)


copy = triad = read = plan  # each at a problem of its own


def stand_in(field: Field) -> Entry:
    """Plays a library in a rehearsal."""
    if field.problem.op != "gemm":
        constants = field.constants if field.sparse else None
        reference = Plan(field.device, field.problem.spec_with("variant=reference"), constants)
        return field.enter(reference.bind, version="reference")
    product = Plan(field.device, field.problem.spec_with("variant=reference epilogue=acc"))

    def bind(arrays: Arrays) -> Launch:
        return product.bind({name: arrays[name] for name in "abc"})

    return fastest_with_epilogue(field, [field.enter(bind, version="kjit's reference")])


def fastest_with_epilogue(field: Field, products: list[Entry]) -> Entry:
    """The fastest pair of a product and a config of the kernel that follows it, if the problem has an epilogue."""
    keys = field.problem.keys
    if "epilogue" not in keys:
        return field.fastest(products)
    if keys["epilogue"] != GELU_RESIDUAL:
        raise BenchError(f"no kernel computes the epilogue '{keys['epilogue']}'")

    def pair(product: Entry, finish: Plan) -> Entry:
        def bind(multiply: Launch, arrays: Arrays) -> Launch:
            apply = finish.bind({name: arrays[name] for name in ("bias", "residual", "c")})

            def launch() -> None:
                multiply()
                apply()

            return launch

        return Entry(list(map(bind, product.launches, field.sets)), product.facts | {"then": finish.text("config")})

    spec = f"{kernel('gelu_residual')} m={keys['m']} n={keys['n']} dtype={keys['dtype']}"
    finishes = [Plan(field.device, f"{spec} RUNS={runs} BACKWARDS={back}") for runs in (1, 2, 4) for back in (0, 1)]
    return field.fastest([pair(product, finish) for product in products for finish in finishes])
