"""Where NVIDIA's programs and libraries may lie, when they are on no search path."""

import os
import sys
from pathlib import Path


def find(pattern: str) -> list[Path]:
    """What matches in a toolkit, and then in the wheels that this Python has; in each folder, the newest first."""
    toolkits = [*filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"))), "/usr/local/cuda"]
    roots = [*map(Path, toolkits), *(wheel for site in sys.path for wheel in Path(site).glob("nvidia/*"))]
    return [path for root in roots for path in sorted(root.glob(pattern), reverse=True)]
