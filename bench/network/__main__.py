"""Usage: python -m network prepare|WAY FOLDER

`prepare` writes the problem to the folder. A way is one contender on the CPU, which takes turns as those of `ops` do.
Only those of PyTorch import it, since its OpenMP pins the thread that loads it."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from driver.session import THREADS
from ops.timing import measure
from ops.workload import Entry
from resnet import ResNet18, load_weights

TOLERANCE = 1e-3  # of logits that are about 5 in size
TURN = 3  # times as long as an op's

Contender = tuple[Callable[[], Any], dict[str, str]]


def prepare(folder: Path) -> None:
    from .peer import export_onnx, set_problem

    weights = load_weights()
    export_onnx(weights, folder / "resnet18.onnx")
    image, logits = set_problem(weights)
    np.savez(folder / "problem.npz", image=image.numpy(), logits=logits.numpy())


def on_kjit(image: Any, _: Path) -> Contender:
    import kjit

    options = dict(word.split("=") for word in os.environ["BENCH_PLAN_OPTIONS"].split())
    network = ResNet18(load_weights(), image, **options)
    origins = {plan.origin for plan in network.plans}
    config = "; ".join(f"{plan.problem}: {plan.config}" for plan in network.plans)
    return network, {"version": kjit.__version__, "origin": " or ".join(origins), "config": config}


def on_pytorch(image: Any, _: Path, is_channels_last: bool, is_folded: bool) -> Contender:
    import torch

    from .peer import resnet18

    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    model = resnet18(load_weights(), is_folded).to(memory_format=layout)
    x = torch.from_numpy(image).permute(0, 3, 1, 2).contiguous(memory_format=layout)
    return torch.inference_mode()(lambda: model(x).numpy()), {"version": torch.__version__}


def on_onnx_runtime(image: Any, folder: Path) -> Contender:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(folder / "resnet18.onnx", options, ["CPUExecutionProvider"])
    inputs = {session.get_inputs()[0].name: np.ascontiguousarray(image.transpose(0, 3, 1, 2))}
    return lambda: session.run(None, inputs)[0], {"version": onnxruntime.__version__}


WAYS: dict[str, Callable[[Any, Path], Contender]] = {
    "kjit": on_kjit,
    "pytorch.planar": partial(on_pytorch, is_channels_last=False, is_folded=False),
    "pytorch.channels_last": partial(on_pytorch, is_channels_last=True, is_folded=False),
    "pytorch.folded": partial(on_pytorch, is_channels_last=True, is_folded=True),
    "onnxruntime": on_onnx_runtime,
}


def compete(way: str, folder: Path) -> None:
    problem = dict(np.load(folder / "problem.npz"))
    call, facts = WAYS[way](problem["image"], folder)
    call().fill(np.nan)
    print(json.dumps(facts), flush=True)
    for _ in sys.stdin:
        call_ms = measure(Entry(call, facts), TURN)
        np.testing.assert_allclose(logits := call(), problem["logits"], rtol=0, atol=TOLERANCE)
        logits.fill(np.nan)
        print(json.dumps({"call_ms": call_ms, "overhead_ms": 0}), flush=True)


if __name__ == "__main__":
    task, place = sys.argv[1], Path(sys.argv[2])
    prepare(place) if task == "prepare" else compete(task, place)
