from __future__ import annotations

import copy

import pytest

import tinytensor as tt
from tinytensor import Tensor
from tinytensor._hollow import Hollow
from tinytensor.operators.declare import HIDDEN, primitive


class Diagonal(Hollow):
    """A square matrix of which only the diagonal is kept."""

    _kind = "diagonal"

    def _handle(self, operator, args, kwargs):
        if operator in (_unpack, _pack):
            return operator.run_plainly(*args, **kwargs)
        if operator.name == "clone":
            return _pack(_unpack(self).clone())
        if operator.name == "matmul":
            return _unpack(self)[:, None] * args[1]
        return super()._handle(operator, args, kwargs)


@primitive(HIDDEN)
def _pack(entries: Tensor):
    result = Diagonal._blank((len(entries),) * 2, entries.dtype, entries._backend)
    result.entries = entries.detach()
    return result


@primitive(HIDDEN)
def _unpack(matrix: Tensor):
    return matrix.entries.detach()


_pack.gradient(lambda grad: _unpack(grad))
_unpack.gradient(lambda grad: _pack(grad))


@pytest.fixture
def matrix():
    return _pack(tt.tensor([2.0, 3.0]))


def test_its_class_handles_its_operators(matrix):
    assert (matrix.shape, matrix.dtype, matrix.device.type) == ((2, 2), tt.float32, "cpu")
    assert (matrix @ tt.ones(2, 1)).tolist() == [[2.0], [3.0]]


@pytest.mark.parametrize(
    "use",
    [tt.sin, lambda x: tt.cat([tt.ones(2, 2), x]), lambda x: tt.ones(2, 2).add_(other=x)],
)
def test_an_operator_that_the_class_does_not_take_is_named(matrix, use):
    with pytest.raises(NotImplementedError, match="does not take diagonal tensors"):
        use(matrix)


@pytest.mark.parametrize(
    "use", [lambda x: x.numpy(), lambda x: x.data_ptr(), lambda x: x.stride(), copy.deepcopy]
)
def test_nothing_reads_its_memory(matrix, use):
    with pytest.raises(RuntimeError, match="no dense storage"):
        use(matrix)


def test_a_dense_tensor_cannot_take_its_data(matrix):
    with pytest.raises(RuntimeError, match="cannot become a diagonal"):
        tt.ones(2, 2).data = matrix


def test_it_can_be_a_parameter_with_a_gradient_of_its_own_kind(matrix):
    weight = tt.nn.Parameter(matrix)
    assert isinstance(weight, tt.nn.Parameter)
    (weight @ tt.tensor([[1.0, 2.0], [3.0, 4.0]])).sum().backward()
    assert type(weight.grad) is Diagonal
    assert weight.grad.entries.tolist() == [3.0, 7.0]


def test_a_custom_function_can_save_it(matrix):
    class Product(tt.autograd.Function):
        @staticmethod
        def forward(ctx, left, right):
            ctx.save_for_backward(left)
            return left @ right

        @staticmethod
        def backward(ctx, grad):
            return None, ctx.saved_tensors[0] @ grad

    x = tt.ones(2, 1, requires_grad=True)
    Product.apply(matrix, x).sum().backward()
    assert x.grad.tolist() == [[2.0], [3.0]]
