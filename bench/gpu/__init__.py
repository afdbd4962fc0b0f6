"""What scripts/gpu-check runs. docs/gpu-check.md is the manual."""
