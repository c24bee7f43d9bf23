import gc
import sys

import pytest
import torch.utils.checkpoint  # noqa: F401 (PyTorch does not load it by itself)

import tinytensor
from tests.harness.programs import check_program, check_refused
from tinytensor.utils.checkpoint import CheckpointError, checkpoint

both_kinds = pytest.mark.parametrize("reentrant", [True, False])


@both_kinds
def test_gradients_and_the_random_stream_are_pytorchs(reentrant):
    def program(lib):
        nn, x = lib.nn, lib.rand(4, 3, requires_grad=True)
        steps = [nn.Linear(3, 3), nn.Dropout(), nn.Tanh(), nn.BatchNorm1d(3), nn.Linear(3, 2)]
        model = nn.Sequential(*steps)
        y = lib.utils.checkpoint.checkpoint_sequential(model, 2, x, use_reentrant=reentrant)
        (y * lib.rand(4, 2)).sum().backward()
        return [x.grad, *[p.grad for p in model.parameters()]], lib.rand(1)

    check_program(program, tolerance=10)


@both_kinds
@pytest.mark.filterwarnings("ignore:.*input.* requires")
def test_checkpoints_nest_take_other_values_and_run_twice(reentrant):
    def program(lib):
        def run(function, *args):
            return lib.utils.checkpoint.checkpoint(function, *args, use_reentrant=reentrant)

        def outer(x, power, mask):
            return run(lambda z: z.exp().sin(), x * x) ** power * mask, x.argmax(), "text"

        x = lib.rand(3, requires_grad=True)
        y, *others = run(outer, x, 2, lib.rand(3))
        y.sum().backward(retain_graph=True)
        y.sum().backward()
        return x.grad, others

    check_program(program)


def test_second_gradients_keywords_and_inner_gradients_work():
    def program(lib):
        weight = lib.rand(3, requires_grad=True)

        def function(x, *, scale):
            y = (x * weight).tanh() * scale
            return {"y": y * lib.autograd.grad(y.sum(), weight, create_graph=True)[0]}

        y = lib.utils.checkpoint.checkpoint(function, lib.rand(3), scale=2, use_reentrant=False)
        (first,) = lib.autograd.grad(y["y"].sum(), weight, create_graph=True)
        return first.detach(), lib.autograd.grad(first.sum(), weight)

    check_program(program, tolerance=10)


@both_kinds
def test_the_second_run_has_the_same_autocast(reentrant):
    x, dtypes = tinytensor.ones(2, 2, requires_grad=True), []

    def function(x):
        dtypes.append((y := x @ x).dtype)
        return y.sin()

    with tinytensor.autocast("cpu"):
        y = checkpoint(function, x, use_reentrant=reentrant)
    y.sum().backward()
    assert dtypes == [tinytensor.bfloat16] * 2


@both_kinds
def test_no_inner_tensor_is_kept_before_or_after_backward(reentrant):
    storages = []

    def function(x):
        storages.append((inner := x * 2).untyped_storage())
        return inner.sin().cos()

    gc.disable()
    try:
        y = checkpoint(function, tinytensor.ones(9, requires_grad=True), use_reentrant=reentrant)
        holders = [sys.getrefcount(storages[0])]
        y.sum().backward()
        holders.append(sys.getrefcount(storages[1]))
    finally:
        gc.enable()
    assert holders == [2, 2]  # the list, and the argument of getrefcount


@pytest.mark.parametrize("early_stop", [True, False])
def test_the_second_run_stops_once_it_has_enough(early_stop):
    x, ends = tinytensor.ones(1, requires_grad=True), []
    y = checkpoint(
        lambda x: (x.sin(), ends.append(1)), x, use_reentrant=False, early_stop=early_stop
    )
    y[0].backward()
    assert len(ends) == 2 - early_stop


@pytest.mark.parametrize("second", [lambda x: x[:1].sin(), lambda x: x + 1])
def test_a_second_run_that_differs_is_refused(second):
    runs = iter([tinytensor.sin, second])
    y = checkpoint(
        lambda x: next(runs)(x), tinytensor.ones(2).requires_grad_(), use_reentrant=False
    )
    with pytest.raises(CheckpointError):
        y.sum().backward()


@pytest.mark.parametrize("changed", ["input", "weight"])
def test_a_write_between_the_runs_is_refused(changed):
    values = {name: tinytensor.ones(1, requires_grad=True) for name in ("input", "weight")}
    y = checkpoint(lambda x: x * values["weight"], values["input"], use_reentrant=False)
    values[changed].detach().add_(1)
    with pytest.raises(RuntimeError, match="in-place"):
        y.backward()


def test_the_function_may_write_to_a_buffer():
    x, cache = tinytensor.ones(1, requires_grad=True), tinytensor.zeros(1)
    checkpoint(lambda x: x * cache.fill_(3), x, use_reentrant=False).backward()
    assert x.grad.item() == 3


def test_the_reentrant_kind_refuses_a_partial_pass():
    def program(lib):
        x = lib.ones(1, requires_grad=True)
        lib.autograd.grad(lib.utils.checkpoint.checkpoint(lib.sin, x, use_reentrant=True), x)

    check_refused(program)
