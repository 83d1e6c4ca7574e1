"""Helpers of `benchmarks.scale`."""
