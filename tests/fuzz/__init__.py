"""Calls every operator with spoiled arguments. `python -m tests.fuzz --help` runs it at length."""
