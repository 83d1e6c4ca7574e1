"""Benchmarks: `python -m benchmarks.NAME`, for `install`, `scale`, `daemon` and `soak`."""
