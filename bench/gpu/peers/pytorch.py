"""torch.compile and cuDNN; and the field's arrays as tensors."""

from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import torch

from ops.formulas import Formula, formula
from ops.spec import Shape, Spec

from ..match.field import Absent, Entry, Field

Tensors = dict[str, torch.Tensor]
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def tensors(field: Field, shapes: dict[str, Shape]) -> list[Tensors]:
    """Of each set, the arrays that have a shape, not copied. From now on PyTorch uses the field's stream."""
    if not torch.cuda.is_available():
        raise Absent(f"PyTorch {torch.__version__} has no use of this GPU")
    field.device.wait()
    torch.cuda.set_stream(torch.cuda.ExternalStream(field.device.stream.value))

    def view(name: str, address: int) -> torch.Tensor:
        interface = {"shape": (field.bytes[name],), "typestr": "|u1", "data": (address, False), "version": 2}
        raw = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
        return raw.view(DTYPES[field.problem.output[1]]).view(shapes[name])

    return [{name: view(name, arrays[name]) for name in shapes if name in arrays} for arrays in field.sets]


def gemm_tensors(field: Field) -> list[Tensors]:
    """With a as [m, k] and b as [k, n]."""
    m, n, k, ta, tb = (int(field.problem.keys.get(key, 0)) for key in ("m", "n", "k", "ta", "tb"))
    shapes = {"a": (k, m) if ta else (m, k), "b": (n, k) if tb else (k, n), "bias": (n,), "residual": (m, n)}
    turned = ["a"] * ta + ["b"] * tb
    return [each | {name: each[name].t() for name in turned} for each in tensors(field, shapes | {"c": (m, n)})]


def gelu_residual(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(a @ b + bias) + residual


def compiled(field: Field, mode: str = "default") -> Entry:
    function: Formula = gelu_residual
    if field.problem.op == "gemm":
        sets = [{name: each[name] for name in field.problem.inputs} for each in gemm_tensors(field)]
    else:
        spec = Spec.parse(field.problem.spec)
        function, sets = formula(spec), tensors(field, spec.inputs)
    function = torch.compile(function, mode=mode, dynamic=False, fullgraph=True)
    return _enter(function, sets, version=str(torch.__version__), config=mode)


def autotuned(field: Field) -> Entry:
    """Graphs would only add copies of the inputs, since launch gaps are not timed."""
    return compiled(field, "max-autotune-no-cudagraphs")


def cudnn(field: Field) -> Entry:
    """PyTorch gives channels-last convolutions to cuDNN, depthwise ones too, and has it time its algorithms."""
    spec = Spec.parse(field.problem.spec)
    sets = tensors(field, spec.inputs)
    if not torch.backends.cudnn.is_available():
        raise Absent(f"PyTorch {torch.__version__} has no cuDNN")
    torch.backends.cudnn.benchmark, torch.backends.cudnn.benchmark_limit = True, 0
    weights = sets[0]["filter"].to(memory_format=torch.channels_last)
    sets = [each | {"x": each["x"].permute(0, 3, 1, 2), "filter": weights} for each in sets]
    geometry = spec.pair("stride", 1), spec.pair("pad"), (1, 1), spec.number("groups", 1)

    def enter(convolve: Formula, config: str) -> Entry:
        def function(x: torch.Tensor, weights: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
            return convolve(x, weights, bias, *geometry).permute(0, 2, 3, 1)

        return _enter(function, sets, version=str(torch.backends.cudnn.version()), config=config)

    if "epilogue" not in spec.keys:
        return enter(torch.conv2d, "alone")
    entries = [enter(lambda *args: torch.conv2d(*args).relu_(), "then bias and ReLU")]
    with suppress(RuntimeError):  # cuDNN does not fuse every convolution
        entries.append(enter(torch.cudnn_convolution_relu, "fused"))
    return field.fastest(entries)


def _enter(function: Formula, sets: list[Tensors], **facts: str) -> Entry:
    """A result is kept and not copied to the field's output, so it costs no extra pass, and rotates like anyone's."""
    results: dict[int, torch.Tensor] = {}

    def launch(place: int) -> None:
        results.pop(place, None)  # so that the allocator can give the same memory again
        results[place] = function(*sets[place].values())

    def find_output(place: int) -> int:
        results[place] = results[place].contiguous()
        return int(results[place].data_ptr())

    launches = [partial(launch, place) for place in range(len(sets))]
    for each in 2 * launches:  # compiles, and lets the allocator have all that it will ask for
        each()
    return Entry(launches, facts, find_output)
