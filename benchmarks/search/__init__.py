"""The data and the baseline for the benchmarks that search."""
