"""Helpers of `benchmarks.daemon` and `benchmarks.soak`."""
