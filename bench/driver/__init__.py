"""Drives the contenders that bench/build makes, and reports on them."""
