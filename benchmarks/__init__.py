"""Each module here is a program: `python -m benchmarks.NAME`. The folders hold their helpers."""
