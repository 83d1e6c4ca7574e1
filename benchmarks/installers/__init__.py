"""Helpers of `benchmarks.install`."""
