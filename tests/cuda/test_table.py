"""The operator table's primitives and fused operators on the GPU; with `--all`, every row."""

import copy

import pytest

import tinytensor as tt
from tests.harness.calls import check_call
from tests.harness.gradients import check_gradients
from tests.test_table import (  # noqa: F401 (pytest looks for the last two here)
    check_dtypes,
    edge_cases,
    for_rows,
    layouts_of,
    pytest_generate_tests,
    pytestmark,
    runs_on,
    wide_dtype,
)

# CuPy has no such function, and the error says so.
NOT_IN_CUPY = {"special.airy_ai", "linalg.ldl_factor", "linalg.ldl_factor_ex"}


def for_gpu(row):
    """Sums are in float32 and in another order. Random numbers are the GPU's own."""
    row = copy.copy(row)
    row.tolerance *= 4
    if row.random:
        row.values, row.grad = False, 0
    return row


@for_rows(runs_on("reference"), everywhere=False)
def test_row(row, request):
    row, thorough = for_gpu(row), request.config.option.all
    if row.name in NOT_IN_CUPY:
        with pytest.raises(AssertionError, match="is not available on cuda"):
            check_dtypes(row, [row.usual_dtype], "cuda")
        return
    if row.name == "get_device":  # the oracle's tensors are on the cpu, where it is -1
        assert tt.ones(3, device="cuda").get_device() == 0
        return
    check_dtypes(row, row.dtypes if thorough else [row.usual_dtype], "cuda")
    for sample in edge_cases(row):
        check_call(row, sample, row.usual_dtype, device="cuda")
    for sample in row.samples:
        for layout in layouts_of(row, sample):
            check_call(row, sample, row.usual_dtype, layout, device="cuda")
        if row.grad:
            dtype, order = (wide_dtype(row), row.grad) if thorough else (row.usual_dtype, 1)
            check_gradients(row, sample, dtype, order=order, device="cuda")
