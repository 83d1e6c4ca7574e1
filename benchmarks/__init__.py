"""Benchmarks: `python -m benchmarks.install` and `python -m benchmarks.scale`."""
