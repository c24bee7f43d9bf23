"""`make lint` holds the library to the list. These tests hold the tool to its word."""

import pytest

from tools.released_api import faults, narrowings


@pytest.mark.parametrize(
    ("released", "current", "fault"),
    [
        ("(a, b=1)", "(a)", "b is removed or renamed"),
        ("(a, b=1)", "(a, c=1)", "b is removed or renamed"),
        ("(a, *, b=1)", "(a, **kwargs)", "b is removed or renamed"),
        ("(a, b=1)", "(a, c=0, b=1)", "b has moved"),
        ("(a, b=1)", "(a, *, b=1)", "b is now keyword-only"),
        ("(a, b=1)", "(a, /, b=1)", "a is now positional-only"),
        ("(a, b=1)", "(a, b)", "b is now required"),
        ("(a, b=(1, 2))", "(a, b=(1, 3))", "b has another default"),
        ("(a)", "(a, *, b)", "b is new and required"),
        ("(a, /)", "()", "a is removed or renamed"),
        ("(*args)", "()", "*args is gone"),
        ("(*args)", "(a=0, *args)", "a takes the place of *args"),
        ("(**kwargs)", "(*args)", "**kwargs is gone"),
        ("(a)", "", "its signature is gone"),
    ],
)
def test_a_narrower_signature_fails(released, current, fault):
    assert list(narrowings(released, current)) == [fault]


@pytest.mark.parametrize(
    ("released", "current"),
    [
        ("(a)", "(a, b=1, *args, c=2, **kwargs)"),
        ("(a, b)", "(a, b=1)"),
        ("(a, *, b=1, c=2)", "(a, c=2, b=1)"),
        ("(a, /, *args)", "(b, *rest)"),
        ("", "(a)"),
    ],
)
def test_a_wider_signature_passes(released, current):
    assert list(narrowings(released, current)) == []


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        (["nn.Linear.vanished"], "is gone"),
        (["vanished.module"], "is gone"),
        (["$ tinytensor vanished()"], "is gone"),
        (["$ tinytensor demo(file=None, /, *, epochs=1)"], "epochs is removed"),
        (["nn.Linear(in_features, out_features, bias=False)"], "bias has another default"),
        (["Tensor.flip(input, axes)"], "axes is removed"),
        (["sin(input)", "matmul = sin"], "other is new and required"),
        (["nn.Linear < nn.Sequential"], "no longer a subclass"),
    ],
)
def test_each_kind_of_line_is_checked(lines, fault):
    assert fault in next(faults(lines))
