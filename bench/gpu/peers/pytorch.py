"""torch.compile; and the field's arrays as tensors."""

from functools import partial
from types import SimpleNamespace

import torch

from ..match.field import Absent, Entry, Field

Tensors = dict[str, torch.Tensor]
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def gemm_tensors(field: Field) -> list[Tensors]:
    """Each set of arrays, not copied, with a as [m, k] and b as [k, n]. From now on PyTorch uses the field's stream."""
    if not torch.cuda.is_available():
        raise Absent(f"PyTorch {torch.__version__} has no use of this GPU")
    field.device.wait()
    torch.cuda.set_stream(torch.cuda.ExternalStream(field.device.stream.value))
    keys = field.problem.keys
    m, n, k, ta, tb = (int(keys.get(key, 0)) for key in ("m", "n", "k", "ta", "tb"))

    def view(name: str, address: int) -> torch.Tensor:
        interface = {"shape": (field.bytes[name],), "typestr": "|u1", "data": (address, False), "version": 2}
        raw = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
        shape = {"a": (m, k), "b": (k, n), "bias": (n,)}.get(name, (m, n))
        flat = raw.view(DTYPES[keys["dtype"]])
        return flat.view(shape[::-1]).t() if {"a": ta, "b": tb}.get(name) else flat.view(shape)

    return [{name: view(name, address) for name, address in arrays.items()} for arrays in field.sets]


def gelu_residual(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(a @ b + bias) + residual


def compiled(field: Field, mode: str = "default") -> Entry:
    sets = gemm_tensors(field)
    function = torch.compile(gelu_residual, mode=mode, dynamic=False, fullgraph=True)

    def launch(tensors: Tensors) -> None:
        """The result is kept and not copied to c, so it costs no extra pass, and rotates like anyone's."""
        tensors["c"] = function(tensors["a"], tensors["b"], tensors["bias"], tensors["residual"])

    launches = [partial(launch, tensors) for tensors in sets]
    for each in 2 * launches:  # compiles, and lets the allocator have all that it will ask for
        each()
    return Entry(launches, {"version": str(torch.__version__), "config": mode}, lambda i: int(sets[i]["c"].data_ptr()))


def autotuned(field: Field) -> Entry:
    """Graphs would only add copies of the inputs, since launch gaps are not timed."""
    return compiled(field, "max-autotune-no-cudagraphs")
