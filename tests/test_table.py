"""Every test that derives from a row of the operator table. See docs/operator-table.md."""

import copy

import pytest
import torch

from tests.harness import forms, rows
from tests.harness.calls import REFUSALS, check_call
from tests.harness.compare import noting
from tests.harness.gradients import check_gradients
from tests.harness.samples import LAYOUTS

COMMON_DTYPES = (torch.bool, torch.int64, torch.float32, torch.float64, torch.complex128)

# PyTorch warns of much that the derived cases do on purpose, such as the variance of nothing.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def for_rows(applies=lambda row: True, *, everywhere=True):
    """Run a test on the rows that it applies to. Unless `everywhere`, composites need `--all`."""

    def mark(test):
        test.applies, test.everywhere = applies, everywhere
        return test

    return mark


def pytest_generate_tests(metafunc):
    if "row" not in metafunc.fixturenames:
        return
    test, options, declared = metafunc.function, metafunc.config.option, rows.declared_operators()
    cases = []
    for family, row in rows.load(*options.family):
        kernel = row.reaches_back_end(declared)
        if test.applies(row) and (test.everywhere or kernel or options.all):
            marks = [pytest.mark.kernel] if kernel else []
            cases.append(pytest.param(row, id=f"{family}-{row.name}", marks=marks))
    metafunc.parametrize("row", cases)


def check_dtypes(row, dtypes, device="cpu"):
    ignored = REFUSALS if "rejected_dtypes" in row.skip else ()
    for dtype in dtypes:
        for sample in row.samples:
            if dtype == row.usual_dtype or any(spec.dtype is None for spec in sample.specs):
                check_call(row, sample, dtype, device=device, ignored=ignored)


def layouts_of(row, sample):
    if "layouts" in row.skip or not sample.specs:
        return []
    useful = {
        "channels_last": any(len(spec.shape) in (4, 5) for spec in sample.specs),
        "mixed": len(sample.specs) > 1,
    }
    return [layout for layout in LAYOUTS if useful.get(layout, True)]


def edge_cases(row):
    for sample in row.samples:
        if "empty" not in row.skip:
            yield from sample.emptied()
        if "scalar" not in row.skip and sample.specs:
            yield sample.as_scalars()


def wide_dtype(row):
    return torch.float64 if torch.float64 in row.dtypes else row.dtypes[-1]


def takes_tensors(row):
    return any(sample.specs for sample in row.samples)


def runs_on(device):
    """A factory moves with `device=`, which a lambda may not take."""
    return lambda row: device not in row.skip and (takes_tensors(row) or row.target)


def test_every_public_operator_has_a_row(request):
    if request.config.option.family:
        pytest.skip("only part of the table is loaded")
    declared = rows.declared_operators()
    covered = {operator for _, row in rows.load() for operator in row.operators(declared)}
    missing = [
        name
        for name, operator in declared.items()
        if operator not in covered and getattr(operator, "inner", None) not in covered
    ]
    assert not missing, f"add rows to tests/table for {', '.join(missing)}"


@for_rows()
def test_values(row):
    check_dtypes(row, [x for x in row.dtypes if x in COMMON_DTYPES and x != row.usual_dtype])
    for sample in row.samples:
        if error := check_call(row, sample, row.usual_dtype):
            errors = (check_call(row, sample, dtype) for dtype in row.dtypes)
            assert None in errors, f"PyTorch refuses {sample} in every dtype: {error}"


@for_rows(takes_tensors, everywhere=False)
def test_rare_dtypes(row):
    check_dtypes(row, [dtype for dtype in row.dtypes if dtype not in COMMON_DTYPES])


@for_rows(lambda row: takes_tensors(row) and "layouts" not in row.skip)
def test_strided_inputs(row):
    for sample in row.samples:
        for layout in layouts_of(row, sample):
            check_call(row, sample, row.usual_dtype, layout)


@for_rows(takes_tensors)
def test_empty_and_0d_inputs(row):
    for sample in edge_cases(row):
        if check_call(row, sample, row.usual_dtype) is None and row.grad:
            check_gradients(row, sample, row.usual_dtype, order=1)


@for_rows(lambda row: row.target)
def test_methods_in_place_forms_and_aliases(row):
    for kind, name in forms.other_names(row):
        if kind in row.skip:
            continue
        function, dtypes = rows.caller(name), [row.usual_dtype]
        if kind == "in_place" and torch.int64 in row.dtypes and "rejected_dtypes" not in row.skip:
            dtypes.append(torch.int64)  # a float result must not be stored there
        for sample in (sample for sample in row.samples if forms.suits(name, sample)):
            with noting(name):
                # A TypeError says that this form takes other arguments.
                for dtype in dtypes:
                    check_call(row, sample, dtype, function=function, ignored=TypeError)
                if kind == "in_place":
                    check_call(
                        row, sample, dtypes[0], "sliced", function=function, ignored=TypeError
                    )
                if kind == "in_place" and row.grad:
                    check_gradients(row, sample, wide_dtype(row), order=1, function=function)


@for_rows(lambda row: row.target and "." not in row.target and "out" not in row.skip)
def test_out(row):
    resizing = copy.copy(row)
    resizing.skip = {**row.skip, "strides": "those of a resized `out` are not specified"}
    for sample in row.samples:
        if "out" not in sample.kwargs and check_call(row, sample, row.usual_dtype) is None:
            for fits, with_out in forms.with_out(row, sample, row.usual_dtype):
                check_call(row if fits else resizing, with_out, row.usual_dtype, ignored=REFUSALS)


@for_rows(lambda row: row.grad and takes_tensors(row))
def test_gradients(row):
    compared = False
    for sample in row.samples:
        compared |= check_gradients(row, sample, wide_dtype(row), order=row.grad)
        for layout in (None, *layouts_of(row, sample)[:3]):
            check_gradients(row, sample, row.usual_dtype, layout, order=1)
        if torch.complex128 in row.dtypes and "complex_grad" not in row.skip:
            compared |= check_gradients(row, sample, torch.complex128, order=row.grad)
    assert compared, "PyTorch differentiates none of the samples; say grad=False"


@for_rows(lambda row: row.bad)
def test_bad_calls_raise_and_write_nothing(row):
    for sample in row.bad:
        assert check_call(row, sample, row.usual_dtype), f"PyTorch accepts {sample}"


@for_rows(runs_on("reference"), everywhere=False)
def test_reference_back_end(row):
    check_dtypes(row, row.dtypes, "reference")
    for sample in edge_cases(row):
        check_call(row, sample, row.usual_dtype, device="reference")
    for sample in row.samples:
        for layout in layouts_of(row, sample):
            check_call(row, sample, row.usual_dtype, layout, device="reference")
        if row.grad:
            check_gradients(row, sample, wide_dtype(row), order=row.grad, device="reference")


@for_rows(lambda row: runs_on("meta")(row) and not row.dynamic, everywhere=False)
def test_meta_back_end(row):
    for sample in (*row.samples, *edge_cases(row)):
        check_call(row, sample, row.usual_dtype, device="meta")
    for sample in row.samples if row.grad else ():
        check_gradients(row, sample, row.usual_dtype, order=1, device="meta")
