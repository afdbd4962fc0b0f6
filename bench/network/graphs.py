"""Usage: python3 -m network.graphs DEVICE ROUNDS BUDGET_S

kjit beside torch.compile, each replayed from a CUDA graph, and both free to use TF32 as PyTorch does by default. The
weights are random, so that nothing is downloaded. Prints each one's milliseconds in each round, as JSON. The device
`cpu`, which has no graphs, is for trying this out."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

from driver.race import rounds_of_turns
from resnet import ResNet18

from .peer import resnet18, set_problem

TURN_S = 0.3
CALLS_A_WAIT = 20
TOLERANCE = 0.02  # of the largest logit


def random_weights() -> dict[str, Any]:
    torch.manual_seed(0)
    layers = {("conv1", "bn1"): (64, 3, 7)}
    for stage in range(1, 5):
        name, width, before = f"layer{stage}", 32 << stage, max(64, 16 << stage)
        for block, conv in (0, 1), (0, 2), (1, 1), (1, 2):
            inputs = before if (block, conv) == (0, 1) else width
            layers[f"{name}.{block}.conv{conv}", f"{name}.{block}.bn{conv}"] = width, inputs, 3
        layers[f"{name}.0.downsample.0", f"{name}.0.downsample.1"] = width, before, 1

    weights = {"fc.weight": torch.randn(1000, 512) / 512**0.5, "fc.bias": torch.randn(1000)}
    for (conv_name, norm), (outputs, inputs, size) in layers.items():
        weights[f"{conv_name}.weight"] = torch.randn(outputs, inputs, size, size) / (inputs**0.5 * size)
        weights |= {f"{norm}.{part}": torch.rand(outputs) + 0.5 for part in ("weight", "running_var")}
        weights |= {f"{norm}.{part}": torch.randn(outputs) / 10 for part in ("bias", "running_mean")}
    return weights


def as_graph(call: Callable[[], Any], device: str) -> Callable[[], Any]:
    for _ in range(3):  # which compile, and choose algorithms
        call()
    if device == "cpu":
        return call
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        logits = call()
    return lambda: graph.replay() or logits


def take_turn(call: Callable[[], Any], right: Any) -> float:
    call().fill_(torch.nan).cpu()
    calls, start_s = 0, time.perf_counter()
    while time.perf_counter() - start_s < TURN_S:
        logits = [call() for _ in range(CALLS_A_WAIT)][-1].cpu()
        calls += CALLS_A_WAIT
    call_ms = (time.perf_counter() - start_s) * 1e3 / calls
    torch.testing.assert_close(logits.double(), right, rtol=0, atol=TOLERANCE * float(right.abs().max()))
    return call_ms


def main(device: str, rounds: int, budget_s: float) -> None:
    torch.backends.cudnn.benchmark = True
    weights = random_weights()
    image, right = set_problem(weights)
    image = image.to(device)
    there = {name: array.to(device) for name, array in weights.items()}
    ours = ResNet18(there, image, "tf32", device=device, effort="tune", budget=budget_s, cache="warm")
    model = resnet18(weights, is_folded=True).to(device, memory_format=torch.channels_last)
    theirs = torch.compile(model, mode="max-autotune-no-cudagraphs", fullgraph=True)

    calls = {"kjit": as_graph(ours, device), "compiled": as_graph(lambda: theirs(image.permute(0, 3, 1, 2)), device)}
    times: dict[str, list[float]] = {way: [] for way in calls}
    for order in rounds_of_turns(list(calls), rounds):
        for way in order:
            times[way].append(take_turn(calls[way], right))
    print(json.dumps({"version": torch.__version__, **times}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
