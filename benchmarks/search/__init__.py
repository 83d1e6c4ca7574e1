"""The benchmarks of search, with their data and their baseline."""
