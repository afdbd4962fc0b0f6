"""Running ops through the CLI. KJIT names the program, and KJIT_DEVICE the device.

Classes whose names start with Hard hold the values that random inputs miss, and run on every backend.
"""

import os
import shlex
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
import torch

KJIT = os.environ.get("KJIT", Path(__file__).parents[2] / "build" / "kjit")
DEVICE = os.environ.get("KJIT_DEVICE", "cpu")
IS_LONG = bool(os.environ.get("KJIT_TEST_LONG"))
INF, NAN = np.inf, np.nan
FLOATS = (np.float32, np.float64, np.float16)

torch.set_num_threads(1)


def wide(array):
    """As a tensor of f64, in which the peers give the right answer."""
    return torch.from_numpy(np.array(array, np.float64))


def bf16_bits(array):
    return torch.from_numpy(array).bfloat16().view(torch.uint16).numpy()


def bf16_values(bits):
    return torch.from_numpy(bits).view(torch.bfloat16).double().numpy()


class OpTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.rng = np.random.default_rng(0)
        self.enterContext(warnings.catch_warnings(action="ignore"))  # the peers', about NaN and empty arrays

    def random(self, *shape, dtype=np.float32):
        return self.rng.standard_normal(shape).astype(dtype)

    def attempt(self, spec, outputs, inputs):
        command = [KJIT, "run", *shlex.split(spec), "--device", DEVICE, "--store", "store.db"]
        for name, array in inputs.items():
            path = array if isinstance(array, Path) else f"{name}.npy"
            if path is not array:
                np.save(self.folder / path, array)
            command += ["--in", f"{name}={path}"]
        for name in outputs:
            command += ["--out", f"{name}={name}.out.npy"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def results(self, spec, outputs, /, **inputs):
        ended = self.attempt(spec, outputs, inputs)
        self.assertEqual(ended.returncode, 0, f"{shlex.join(map(str, ended.args))}\n{ended.stderr}")
        return [np.load(self.folder / f"{name}.out.npy") for name in outputs]

    def result(self, spec, /, **inputs):
        return self.results(spec, ["y" if spec.startswith("gemv") else "out"], **inputs)[0]

    def assert_close(self, got, want, dtype=np.float32, *, ulps=16, floor=1.0):
        """Of that dtype and shape, with the same NaNs and infinities, and within `ulps` of each value plus `floor`.

        Halves are computed in f32 and rounded once, so they get one ulp.
        """
        want = np.asarray(want)
        self.assertEqual((got.shape, got.dtype), (want.shape, np.dtype(dtype)))
        if got.dtype.kind != "f" or not ulps:
            np.testing.assert_array_equal(got, want.astype(dtype))
            return
        error = float(np.finfo(dtype).eps) * (1 if dtype == np.float16 else ulps)
        least = float(np.finfo(dtype).smallest_subnormal)
        want = np.where(np.isinf(want.astype(dtype)), want.astype(dtype), want).astype(np.float64)
        np.testing.assert_allclose(got.astype(np.float64), want, rtol=error, atol=error * floor + least)

    def check(self, spec, want, dtype=np.float32, /, *, ulps=16, floor=1.0, **inputs):
        with self.subTest(spec, **{name: f"{array.dtype}{array.shape}" for name, array in inputs.items()}):
            self.assert_close(self.result(spec, **inputs), want, dtype, ulps=ulps, floor=floor)

    def check_bf16(self, spec, peer, /, **inputs):
        """`peer` is given the inputs as they are once rounded."""
        bits = {name: bf16_bits(array) for name, array in inputs.items()}
        want = np.asarray(peer(*(bf16_values(array) for array in bits.values())))
        got = self.result(f"{spec} dtype=bf16", **bits)
        self.assertEqual((got.shape, got.dtype), (want.shape, np.uint16))
        np.testing.assert_allclose(bf16_values(got), want, rtol=2**-8, atol=1e-5)

    def check_refused(self, spec, parts, /, **inputs):
        with self.subTest(spec, parts=parts):
            ended = self.attempt(spec, ["y" if spec.startswith(("gemv", "spmv")) else "out"], inputs)
            self.assertEqual(ended.returncode, 2, ended.stderr)
            for part in parts:
                self.assertIn(part, ended.stderr)
