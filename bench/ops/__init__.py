"""The dense ops other than gemm: what their specs mean, and the contenders at them on a CPU."""
