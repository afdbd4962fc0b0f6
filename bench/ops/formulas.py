"""Each op as a user of PyTorch writes it, for any device: a function of the spec's inputs, in their order."""

from collections.abc import Callable

import torch
from torch.nn import functional

from .spec import EPS, Spec

Formula = Callable[..., torch.Tensor]

REDUCTIONS = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}


def formula(spec: Spec) -> Formula:
    """Keys are read here, so that the function holds nothing but PyTorch's calls."""
    match spec.op:
        case "map":
            source = f"lambda {', '.join(spec.inputs)}: {spec.keys['expr']}"
            function: Formula = eval(source, {"__name__": __name__, "relu": torch.relu, "tanh": torch.tanh})
            return function
        case "reduce":
            reduce, axes = REDUCTIONS[spec.keys["fn"]], spec.axes
            return lambda x: reduce(x, axes)
        case "gemv":
            return (lambda a, x: torch.mv(a.t(), x)) if spec.number("ta") else (lambda a, x: torch.mv(a, x))
        case "softmax":
            return lambda x: torch.softmax(x, -1)
        case "layernorm" if spec.number("rms"):
            return lambda x, scale: functional.rms_norm(x, scale.shape, scale, EPS)
        case "layernorm":
            return lambda x, scale, shift: functional.layer_norm(x, scale.shape, scale, shift, EPS)
        case "batchnorm":
            is_training = spec.is_training
            return lambda x, scale, shift, mean, var: functional.batch_norm(x, mean, var, scale, shift, is_training)
        case "metrics":
            return _metrics
    raise ValueError(f"there is no formula for {spec.op}")


def _metrics(truth: torch.Tensor, pred: torch.Tensor) -> torch.Tensor:
    error, t, p = truth - pred, truth - truth.mean(1, keepdim=True), pred - pred.mean(1, keepdim=True)
    error_norm, t_norm, p_norm = (torch.linalg.vector_norm(each, dim=1) for each in (error, t, p))
    mse, r2 = error_norm**2 / truth.shape[1], 1 - (error_norm / t_norm) ** 2
    return torch.stack([mse, error.abs().mean(1), r2, (t * p).sum(1) / (t_norm * p_norm)], 1)
