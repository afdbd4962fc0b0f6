"""Follows examples/resnet18, with the real weights and one of scikit-learn's photographs."""

import importlib
import os
import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest
import timm
import torch
from conftest import ROOT
from huggingface_hub import hf_hub_download
from test_manual import HURRIED_KJIT, Reader, write_program

EXAMPLE = ROOT / "examples/resnet18"
PHOTO = files("sklearn.datasets.images") / "china.jpg"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("classify")


@pytest.fixture
def right_logits(example):
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    with torch.no_grad():
        return model(torch.from_numpy(example.load_image(PHOTO)).permute(0, 3, 1, 2))


def test_logits_are_pytorchs(example, right_logits):
    Path("model.safetensors").symlink_to(hf_hub_download(example.MODEL, "model.safetensors"))
    network = example.ResNet18(example.load_weights("."), example.load_image(PHOTO))
    torch.testing.assert_close(torch.from_numpy(network()), right_logits, rtol=0, atol=1e-4)


def test_the_walk_through_ends_with_the_same_classes_and_no_kjit(right_logits):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    shutil.copy(PHOTO, "photo.jpg")
    write_program("build/kjit", HURRIED_KJIT)
    Reader().follow(EXAMPLE / "README.md")

    assert "kjit" not in subprocess.getoutput("ldd resnet18")
    shown = re.findall(r"class (\d+): (.*)", subprocess.check_output(["./resnet18", "saved"], env={}, text=True))
    best = right_logits[0].topk(5)
    assert [int(label) for label, _ in shown] == best.indices.tolist()
    assert [float(logit) for _, logit in shown] == pytest.approx(best.values.tolist(), abs=0.006)

    if os.environ.get("KJIT_TEST_STRICT"):  # only now is there a net.h to lint it with
        tidy = [
            "clang-tidy",
            "--quiet",
            EXAMPLE / "main.c",
            "--",
            "-isystem",
            Path("net").resolve(),
            "-Wall",
            "-Werror",
        ]
        subprocess.run(tidy, check=True)
