"""ResNet-18 in PyTorch, from the same weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from resnet import EPSILON, SIDE


def _convolution(weights: Mapping[str, Any], conv: str, norm: str, stride: int, is_folded: bool) -> Any:
    outputs, inputs, size, _ = weights[f"{conv}.weight"].shape
    parts = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs, EPSILON)
    for part, name in zip(parts, (conv, norm), strict=True):
        _load(part, weights, name)
    return nn.utils.fuse_conv_bn_eval(*parts) if is_folded else nn.Sequential(*parts)


def _load(module: Any, weights: Mapping[str, Any], name: str) -> Any:
    own = {key: torch.as_tensor(weights.get(f"{name}.{key}", value)) for key, value in module.state_dict().items()}
    module.load_state_dict(own)
    return module.eval()


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, weights: Mapping[str, Any], name: str, stride: int, is_folded: bool) -> None:
        super().__init__()
        self.first = _convolution(weights, f"{name}.conv1", f"{name}.bn1", stride, is_folded)
        self.second = _convolution(weights, f"{name}.conv2", f"{name}.bn2", 1, is_folded)
        parts = f"{name}.downsample.0", f"{name}.downsample.1"
        self.shortcut = _convolution(weights, *parts, stride, is_folded) if stride > 1 else nn.Identity()

    def forward(self, x: Any) -> Any:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


def resnet18(weights: Mapping[str, Any], is_folded: bool) -> Any:
    """Folding the batch norms into the filters is more than eager PyTorch does by itself."""
    blocks = [
        Block(weights, f"layer{stage}.{place}", 2 if stage > 1 and place == 0 else 1, is_folded)
        for stage in range(1, 5)
        for place in range(2)
    ]
    stem = _convolution(weights, "conv1", "bn1", 2, is_folded), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), _load(nn.Linear(512, 1000), weights, "fc")
    return nn.Sequential(*stem, *blocks, *head).eval().requires_grad_(False)


def set_problem(weights: Mapping[str, Any]) -> tuple[Any, Any]:
    """A random image with its channels last, and its logits in double precision."""
    image = torch.randn(1, SIDE, SIDE, 3, generator=torch.Generator().manual_seed(0))
    return image, resnet18(weights, is_folded=False).double()(image.permute(0, 3, 1, 2).double())


def export_onnx(weights: Mapping[str, Any], path: Path) -> None:
    torch.onnx.export(resnet18(weights, is_folded=False), (torch.zeros(1, 3, SIDE, SIDE),), path, verbose=False)
