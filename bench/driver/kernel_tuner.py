"""Running the current Kernel Tuner, which is installed when it is first needed."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from .session import BUILD, ROOT, BenchError, Session

KERNELS = ROOT / "bench/search"


@cache
def python() -> Path:
    folder = BUILD / "kernel-tuner"
    install = ["-m", "pip", "install", "--quiet", "--requirement", str(KERNELS / "requirements.txt")]
    for command in ([sys.executable, "-m", "venv", str(folder)], [str(folder / "bin/python"), *install]):
        if subprocess.run(command, stdout=sys.stderr).returncode != 0:
            raise BenchError("could not install Kernel Tuner")
    return folder / "bin/python"


def ask_kernel_tuner(session: Session, *words: str, **settings: str) -> dict[str, Any]:
    output, _ = session.execute(str(python()), str(KERNELS / "peer.py"), *words, **settings)
    answer: dict[str, Any] = json.loads(output.splitlines()[-1])
    return answer
