"""Classifies a photograph with ResNet-18, and prints ImageNet's five likeliest classes with their logits."""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import kjit
from resnet import MODEL, SIDE, Array, ResNet18, load_weights

CROP = 0.95  # of the shorter side, as the model was evaluated
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load_image(path: Path) -> Array:
    with Image.open(path) as file:
        photo = (ImageOps.exif_transpose(file) or file).convert("RGB")
    reach, x, y = CROP * min(photo.size) / 2, photo.width / 2, photo.height / 2
    square = photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC, (x - reach, y - reach, x + reach, y + reach))
    return ((np.asarray(square)[None] / 255 - MEAN) / DEVIATION).astype(np.float32)


def save(folder: Path, network: ResNet18, image: Array) -> None:
    """As bare floats, for main.c."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.f32").write_bytes(b"".join(array.tobytes() for array in network.constants))
    (folder / "image.f32").write_bytes(image.tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--weights", default=MODEL, help="a model's name, or a folder with model.safetensors")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="also write what the C program reads")
    arguments = parser.parse_args()
    image, weights = load_image(arguments.photo), load_weights(arguments.weights)

    start_s = time.perf_counter()
    network = ResNet18(weights, image, device="cpu")
    ready_s = time.perf_counter()
    logits = network()[0]
    run_ms = (time.perf_counter() - ready_s) * 1e3

    for label in np.argsort(-logits)[:5]:
        print(f"class {label}: {logits[label]:.2f}")
    origins = ", ".join(f"{count} {origin}" for origin, count in Counter(p.origin for p in network.plans).items())
    print(f"configs: {origins}; ready in {ready_s - start_s:.2f} s; first run {run_ms:.1f} ms")
    if arguments.save:
        save(arguments.save, network, image)


if __name__ == "__main__":
    try:
        main()
    except (OSError, kjit.Error) as error:
        sys.exit(f"classify.py: {error}")
