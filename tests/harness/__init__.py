"""Runs the same call on PyTorch and on tinytensor, and compares. See docs/operator-table.md."""

from tests.harness.bridge import from_torch, to_torch
from tests.harness.compare import assert_same
from tests.harness.kernels import check_kernel, threads
from tests.harness.rows import ALL, COMPLEXES, FLOATS, INTEGERS, REALS, Row
from tests.harness.samples import Index, Mask, T, Values, call

__all__ = [
    "ALL",
    "COMPLEXES",
    "FLOATS",
    "INTEGERS",
    "REALS",
    "Index",
    "Mask",
    "Row",
    "T",
    "Values",
    "assert_same",
    "call",
    "check_kernel",
    "from_torch",
    "threads",
    "to_torch",
]
