"""ResNet-18 on kjit's ops, for one image with its channels last.

A convolution, its batch norm, the sum with a shortcut and the ReLU are one kernel. Weights are constant arguments, so
each plan packs its own once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import kjit

MODEL = "timm/resnet18.a1_in1k"
SIDE = 224
EPSILON = 1e-5

Array = Any  # NumPy's or PyTorch's, on any device


def load_weights(name: str = MODEL) -> dict[str, Array]:
    """From a folder that holds model.safetensors, or else from the Hugging Face Hub."""
    from safetensors.numpy import load_file

    if Path(name).is_dir():
        return dict(load_file(Path(name, "model.safetensors")))
    from huggingface_hub import hf_hub_download

    return dict(load_file(hf_hub_download(name, "model.safetensors")))


class ResNet18:
    """Calling it gives the logits of what `image` then holds. `options` are for each plan."""

    def __init__(self, weights: Mapping[str, Array], image: Array, compute: str = "f32", **options: Any) -> None:
        self._weights, self._compute, self._options = weights, compute, options
        self.plans: list[kjit.Plan] = []
        self.constants: list[Array] = []  # in the order that the layers take them
        self._arguments: list[dict[str, Array]] = []

        x = self._convolve("conv1", "bn1", image, stride=2)
        x = self._add(self._plan("pool2d layout=nhwc fn=max window=3 stride=2 pad=1", x), x=x)
        for stage in range(1, 5):
            x = self._block(f"layer{stage}.0", x, stride=1 if stage == 1 else 2)
            x = self._block(f"layer{stage}.1", x, stride=1)
        pixels = x.reshape(1, -1, x.shape[-1])
        x = self._add(self._plan("reduce fn=mean axis=1", pixels), x=pixels)
        head = {"b": weights["fc.weight"], "bias": weights["fc.bias"]}
        self.logits = self._add(self._plan("gemm m=1 tb=1 epilogue='acc + bias'", **head), "c", a=x)

        # With one workspace for all, it stays in the cache.
        size = max(plan.workspace_bytes for plan in self.plans)
        workspace = np.empty(size, np.uint8) if isinstance(image, np.ndarray) else image.new_empty(size).byte()
        self._calls = [
            plan.bind(**arguments, workspace=workspace)
            for plan, arguments in zip(self.plans, self._arguments, strict=True)
        ]

    def __call__(self) -> Array:
        for call in self._calls:
            call()
        return self.logits

    def _block(self, name: str, x: Array, stride: int) -> Array:
        inner = self._convolve(f"{name}.conv1", f"{name}.bn1", x, stride)
        if stride > 1:
            x = self._convolve(f"{name}.downsample.0", f"{name}.downsample.1", x, stride, "acc + bias")
        return self._convolve(f"{name}.conv2", f"{name}.bn2", inner, 1, "relu(acc + bias + shortcut)", shortcut=x)

    def _convolve(
        self, conv: str, norm: str, x: Array, stride: int, epilogue: str = "relu(acc + bias)", **operands: Array
    ) -> Array:
        gamma, beta, mean, variance = (
            self._weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gamma / (variance + EPSILON) ** 0.5
        weight = self._weights[f"{conv}.weight"] * scale.reshape(-1, 1, 1, 1)
        pad = weight.shape[-1] // 2
        spec = f"conv2d layout=nhwc stride={stride} pad={pad} compute={self._compute} epilogue='{epilogue}'"
        return self._add(self._plan(spec, x, filter=weight, bias=beta - mean * scale), x=x, **operands)

    def _plan(self, spec: str, x: Array = None, **constants: Array) -> kjit.Plan:
        self.constants += constants.values()
        return kjit.plan(spec, shape=None if x is None else tuple(x.shape), **constants, **self._options)

    def _add(self, plan: kjit.Plan, result: str = "out", **inputs: Array) -> Array:
        """Binding makes the array for a layer's result, and runs nothing."""
        array = plan.bind(**inputs).outputs
        self.plans.append(plan)
        self._arguments.append({**inputs, result: array})
        return array
