import math

import pytest

import tinytensor
from tests.harness.programs import check_program


def with_gradients(lib):
    parameters = [lib.zeros(shape, requires_grad=True) for shape in ((3, 4), (), (5,))]
    for parameter in parameters[:2]:
        parameter.grad = 4 * lib.rand(parameter.shape) - 2
    return parameters


@pytest.mark.parametrize("order", [2, 1, 3.5, math.inf, "inf"])
@pytest.mark.parametrize("limit", [0.5, 100])
def test_clipping_by_norm(order, limit):
    def program(lib):
        parameters = with_gradients(lib)
        norm = lib.nn.utils.clip_grad_norm_(iter(parameters), limit, order)
        return norm, [p.grad for p in parameters], lib.nn.utils.clip_grad_norm_(parameters[2], 1)

    check_program(program)


def test_clipping_by_value():
    def program(lib):
        lib.nn.utils.clip_grad_value_(parameters := with_gradients(lib), 0.5)
        return [p.grad for p in parameters]

    check_program(program)


def test_an_infinite_norm_can_raise_before_anything_is_scaled():
    parameters = with_gradients(tinytensor)
    parameters[1].grad.fill_(math.inf)
    before = parameters[0].grad.tolist()
    with pytest.raises(RuntimeError, match="is inf"):
        tinytensor.nn.utils.clip_grad_norm_(parameters, 1, error_if_nonfinite=True)
    assert parameters[0].grad.tolist() == before
