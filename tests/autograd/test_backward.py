"""`backward` and `grad`: what they compute, what they refuse, and who owns the results."""

import sys
import threading

import pytest

import tinytensor as tt
from tests.autograd.support import leaf, noise
from tinytensor._cext.dispatch import Primitive


def test_gradients_add_up_over_paths_and_over_passes(lib):
    x = leaf(lib, [1, 2])
    for passes in (1, 2):
        y = x * 3
        (y * x + y).sum().backward()
        assert x.grad.tolist() == [9 * passes, 15 * passes]


def test_broadcasts_and_casts_are_undone(lib):
    narrow = lib.ones(2, 1, requires_grad=True)
    wide, scalar = leaf(lib, [1j, 2, 3]), leaf(lib, 2)
    (narrow * wide * scalar).real.sum().backward()
    assert narrow.grad.dtype == lib.float32 and narrow.grad.tolist() == [[10], [10]]
    assert wide.grad.tolist() == [4, 4, 4] and scalar.grad.item() == 10


def test_several_roots_with_their_own_seeds(lib):
    x = leaf(lib, [1, 2])
    y = x * x
    lib.autograd.backward([y, y.sum(), x], [lib.tensor([1.0, 10.0]), None, lib.ones(2)])
    assert x.grad.tolist() == [5, 45]


def test_a_second_pass_needs_retain_graph_only_if_something_was_saved(lib):
    x = leaf(lib, [3])
    square, shifted = x * x, -(x + 1)
    square.backward(retain_graph=True)
    square.backward()
    with pytest.raises(RuntimeError, match="second time"):
        square.backward()
    shifted.backward()
    shifted.backward()
    assert x.grad.item() == 10


def test_create_graph_reaches_any_order(lib):
    x = leaf(lib, 2)
    y, found = x * x * x * x, []
    for _ in range(4):
        (y,) = lib.autograd.grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [32, 48, 48, 24]


@pytest.mark.filterwarnings("ignore:Using backward")
def test_create_graph_accumulates_out_of_place(lib):
    x = leaf(lib, 0)
    x.exp().backward(create_graph=True)
    first = x.grad
    (x * x).backward(create_graph=True)
    assert x.grad is not first
    assert lib.autograd.grad(x.grad, x)[0].item() == 3


def test_inputs_limits_which_gradients_change(lib):
    x, w = leaf(lib, 2), leaf(lib, 5)
    hidden = x * w
    (hidden * hidden).backward(inputs=[w, hidden, w])
    assert x.grad is None and (w.grad.item(), hidden.grad.item()) == (40, 20)


def test_grad_changes_no_leaf_and_stops_at_its_inputs(lib):
    x = leaf(lib, 2)
    hidden = x * x
    out = hidden * 3
    assert [g.item() for g in lib.autograd.grad(out, [hidden, out, hidden])] == [3, 1, 3]
    assert x.grad is None
    assert lib.autograd.grad(hidden, {"x": x})["x"].item() == 4  # not freed by the first pass


def test_an_unused_input_is_an_error_none_or_zeros(lib):
    x, unused = leaf(lib, 2), leaf(lib, [1, 1])
    with pytest.raises(RuntimeError, match="allow_unused"):
        lib.autograd.grad(x * 2, [x, unused])
    assert lib.autograd.grad(x * 2, [x, unused], allow_unused=True)[1] is None
    assert lib.autograd.grad(x * 2, unused, materialize_grads=True)[0].tolist() == [0, 0]
    first, second = (unused * 2).unbind()
    assert lib.autograd.grad(first, second, allow_unused=True) == (None,)


REFUSED = {
    "no history": (RuntimeError, lambda lib, x: x.detach().sum().backward()),
    "not a scalar": (RuntimeError, lambda lib, x: (x * 2).backward()),
    "complex scalar": (RuntimeError, lambda lib, x: (x * 1j).sum().backward()),
    "seed shape": (RuntimeError, lambda lib, x: (x * 2).backward(lib.ones(3))),
    "complex seed": (RuntimeError, lambda lib, x: (x * 2).backward(lib.ones(2) * 1j)),
    "seed type": (TypeError, lambda lib, x: (x * 2).backward([1.0])),
    "seed number": (TypeError, lambda lib, x: x.sum().backward(1.0)),
    "seed count": (RuntimeError, lambda lib, x: lib.autograd.backward([x, x], [x])),
    "empty inputs": (RuntimeError, lambda lib, x: x.sum().backward(inputs=[])),
    "constant input": (RuntimeError, lambda lib, x: lib.autograd.grad(x.sum(), x.detach())),
    "integer leaf": (RuntimeError, lambda lib, x: x.long().requires_grad_()),
    "freeze a result": (RuntimeError, lambda lib, x: (x * 2).requires_grad_(False)),
    "grad shape": (RuntimeError, lambda lib, x: setattr(x, "grad", x.detach()[:1])),
    "grad dtype": (RuntimeError, lambda lib, x: setattr(x, "grad", lib.ones(2))),
    "grad type": (TypeError, lambda lib, x: setattr(x, "grad", 0)),
    "own grad": (RuntimeError, lambda lib, x: setattr(x, "grad", x)),
    "recorded out": (RuntimeError, lambda lib, x: lib.mul(x, 2, out=x.detach().clone())),
    "out is a leaf": (RuntimeError, lambda lib, x: lib.mul(x.detach(), 2, out=x)),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_change_nothing(lib, case):
    error, call = REFUSED[case]
    x = leaf(lib, [1, 2])
    with pytest.raises(error):
        call(lib, x)
    assert x.grad is None and x.tolist() == [1, 2] and lib.is_grad_enabled()


def test_a_missing_derivative_matters_only_to_backward():
    def double(input):
        return input * 2

    result = Primitive("double", double)(leaf(tt, 3))
    assert result.item() == 6
    with pytest.raises(NotImplementedError, match="double: has no derivative for 'input'"):
        result.backward()


def test_out_is_allowed_for_a_result_that_has_no_gradient(lib):
    x = leaf(lib, [3, 4])
    assert lib.gt(x, 3, out=lib.empty(2, dtype=lib.bool)).tolist() == [False, True]


def test_a_leaf_never_shares_its_gradient(lib):
    x, y, seed = leaf(lib, [1, 2]), leaf(lib, [3, 4]), lib.ones(2, dtype=lib.float64)
    for _ in range(2):
        (x + y + x).backward(seed)
        (x.view(1, 2) + y.view(1, 2)).backward(seed.view(1, 2) * 1)
    assert (x.grad.tolist(), y.grad.tolist(), seed.tolist()) == ([6, 6], [4, 4], [1, 1])


def test_a_gradient_that_a_hook_keeps_is_never_added_to(lib):
    x, kept = leaf(lib, [1]), []
    first, second = x + 0, x + 0
    second.register_hook(lambda grad: kept.append(grad.view(1)))
    first.register_hook(lambda grad: kept.append(grad.numpy()))
    (first * 2 + second * 3).backward()
    (x * 1).backward()
    assert [grad.item() for grad in kept] == [3, 2] and x.grad.item() == 6


def test_the_old_gradient_may_be_the_seed(lib):
    x = leaf(lib, [1])
    x.grad = lib.ones_like(x)
    (x + x).backward(x.grad)
    assert x.grad.item() == 3


@pytest.mark.parametrize(
    ("arrange", "strides"),
    [
        (lambda base: base, (60, 20, 5, 1)),
        (lambda base: base.permute(0, 3, 1, 2), (60, 1, 20, 5)),
        (lambda base: base[:, :, ::2].transpose(0, 1), (20, 10, 5, 1)),
        (lambda base: base[:1].expand(2, 3, 4, 5), (60, 20, 5, 1)),
    ],
)
def test_a_gradient_has_the_strides_of_a_dense_leaf_or_else_is_row_major(lib, arrange, strides):
    for loss in (lambda x: x.sum(), lambda x: (x.contiguous() * 2).sum(), lambda x: (x * x).sum()):
        x = arrange(lib.ones(2, 3, 4, 5)).requires_grad_()
        loss(x).backward()
        assert x.grad.stride() == strides


def test_accumulation_keeps_the_same_grad_object(lib):
    x = leaf(lib, [1])
    x.grad = mine = lib.zeros_like(x)
    (x * 2).backward()
    assert x.grad is mine and mine.item() == 2


def test_a_leaf_frozen_after_forward_gets_no_gradient(lib):
    x, w = leaf(lib, 2), leaf(lib, 3)
    y = x * w
    w.requires_grad_(False)
    y.backward()
    assert w.grad is None and x.grad.item() == 3


def test_a_leaf_follows_a_change_of_its_data(lib):
    x = leaf(lib, [1, 2])
    (x * 2).sum().backward()
    x.data, x.grad = lib.ones(3), None
    (x * 3).sum().backward()
    assert x.grad.dtype == lib.float32 and x.grad.tolist() == [3, 3, 3]


def test_gradients_return_to_the_device_of_their_input():
    x = leaf(tt, [1, 2])
    scale = leaf(tt, 3)
    (x.to("reference") * scale).sum().backward()
    assert (x.grad.device, scale.grad.device) == (x.device, x.device)
    assert x.grad.tolist() == [3, 3] and scale.grad.item() == 3


def test_the_graph_can_be_walked(lib):
    x = leaf(lib, [1])
    y = x * lib.ones(1)
    (source, index), absent = y.grad_fn.next_functions
    assert y.grad_fn.name() == "MulBackward0" and absent == (None, 0)
    assert source.variable is x and index == 0 and x.grad_fn is None
    assert x.is_leaf and not y.is_leaf


def test_depth_is_no_limit_to_backward_or_to_freeing():
    x = leaf(tt, [1])
    y = x
    for _ in range(30_000):
        y = y + y * 0
    y.backward(retain_graph=True)
    assert tt.autograd.grad(y, x)[0].item() == x.grad.item() == 1
    del y


def test_threads_lose_no_update_to_a_shared_leaf():
    weight = noise(tt, 40_000)  # large enough for kernels to release the interpreter lock

    def train():
        for _ in range(25):
            (weight * 2).sum().backward()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        threads = [threading.Thread(target=train) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert set(weight.grad.tolist()) == {200}
