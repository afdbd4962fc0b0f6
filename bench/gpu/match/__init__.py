"""A process in which contenders take turns at one problem. No other part of gpu-check touches the GPU."""
