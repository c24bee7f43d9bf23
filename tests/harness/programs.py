"""Runs one small program, written as a function of the library, on PyTorch and on tinytensor."""

import pytest
import torch

import tinytensor
from tests.harness.compare import assert_same


def _flattened(value):
    """Dicts as lists of pairs, so that their keys and order are compared too."""
    if isinstance(value, dict):
        return [(key, _flattened(item)) for key, item in value.items()]
    if type(value) in (list, tuple):
        return type(value)(map(_flattened, value))
    return value


def check_program(program, tolerance=1):
    """From the same seed, `program(lib)` must return the same tensors, numbers and strings."""
    results = []
    for lib in (tinytensor, torch):
        lib.manual_seed(0)
        results.append(_flattened(program(lib)))
    assert_same(*results, tolerance)


def check_refused(program):
    """PyTorch must raise, and tinytensor must raise the same type of error."""
    with pytest.raises(Exception) as theirs:
        program(torch)
    with pytest.raises(theirs.type):
        program(tinytensor)
