"""Each operator of the table gives its own results in onnxruntime, or is refused by name.

A refusal is a skip, so `pytest tests/onnx/test_table.py --all -rs` lists what has no mapping.
"""

import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

import tinytensor as tt
from tests.jit import rows
from tests.onnx.support import runner
from tinytensor.export import Dim
from tinytensor.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore")

DIFFERENCES = {
    "argmax": "onnxruntime passes over NaN",
    "argmin": "onnxruntime passes over NaN",
    "pow_negative_integers": "onnxruntime raises integers to a power as floats",
    "Tensor.bfloat16": "onnxruntime cannot hand bfloat16 to NumPy",
}


def pytest_generate_tests(metafunc):
    rows.parametrize(metafunc, 12)


def check(row, function, run, given):
    expected = rows.attempt(function, rows.copies(given))
    if expected is None:
        return
    found = run(*given)
    assert [(x.shape, x.dtype) for x in found] == [(x.shape, x.dtype) for x in expected]
    if row.values and not row.random:
        assert_close(found, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


def check_sample(row, sample):
    function, inputs = rows.as_function(row, sample)
    if not rows.attempt(function, inputs()):
        return
    same_shapes, *larger = rows.variations(sample, inputs)
    run = runner(tt.onnx.export(function, inputs()).model_proto)
    for given in (inputs(), same_shapes):
        check(row, function, run, given)
    for given in larger:
        shapes = [
            {dim: Dim("n") for dim in range(x.ndim) if x.size(dim) != y.size(dim)}
            for x, y in zip(inputs(), given, strict=True)
        ]
        try:
            run = runner(tt.onnx.export(function, inputs(), dynamic_shapes=shapes).model_proto)
        except tt.onnx.OnnxExporterError:  # the size is a kernel's, say
            return
        check(row, function, run, inputs())
        try:
            check(row, function, run, given)
        except runtime.InvalidArgument as error:
            assert "check: " in str(error)


def test_onnxruntime_gives_what_the_call_does(row):
    if row.name in DIFFERENCES:
        pytest.skip(DIFFERENCES[row.name])
    refusals = []
    for sample in row.samples:
        try:
            check_sample(row, sample)
        except (tt.onnx.OnnxExporterError, runtime.NotImplemented) as error:
            refusals.append(str(error).splitlines()[0])
    if refusals:
        pytest.skip(f"{len(refusals)} of {len(row.samples)} samples: {refusals[0]}")
