"""The benchmarks: `cases/` says what is measured, and `suite.py` hands that to asv."""
