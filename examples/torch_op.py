"""A kjit plan as a PyTorch custom op, which autograd and torch.compile can both see through."""

from functools import cache
from typing import Any

import torch

import kjit

MOST_ROWS = 4096


@cache
def plan_for(outputs: int, inputs: int, dtype: torch.dtype, device: torch.device) -> kjit.Plan:
    """One plan serves every batch size. With effort="background", it would also tune itself as it runs."""
    spec = f"gemm m=1..{MOST_ROWS} tb=1 epilogue='relu(acc + bias)'"
    return kjit.plan(spec, n=outputs, k=inputs, dtype=dtype, device=str(device))


@torch.library.custom_op("kjit_example::linear_relu", mutates_args=())
def linear_relu(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    plan = plan_for(*weight.shape, x.dtype, x.device)
    return plan(a=x.detach(), b=weight.detach(), bias=bias.detach())


@linear_relu.register_fake
def shape_of_result(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape[0], weight.shape[0])


def keep(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(inputs[0], inputs[1], output)


def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:
    x, weight, output = ctx.saved_tensors
    gradient = gradient * (output > 0)
    return gradient @ weight, gradient.T @ x, gradient.sum(0)


linear_relu.register_autograd(backward, setup_context=keep)


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layer, x = torch.nn.Linear(32, 16, device=device), torch.randn(5, 32, device=device)
    ours, theirs = linear_relu(x, layer.weight, layer.bias), layer(x).relu()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), layer.weight) for each in (ours, theirs)))
    print("The op's results and gradients are PyTorch's.")


if __name__ == "__main__":
    main()
