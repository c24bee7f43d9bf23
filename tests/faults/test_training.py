"""Optimizers, initializers and modes keep the promises that operators keep."""

import math
import threading

import numpy as np
import pytest

import tinytensor as tt
from tinytensor import nn, optim

OPTIMIZERS = [
    kind
    for kind in map(optim.__getattribute__, optim.__all__)
    if isinstance(kind, type) and issubclass(kind, optim.Optimizer) and kind is not optim.Optimizer
]
INITIALIZERS = {
    "constant_": (2,),
    "sparse_": (0.5,),
    **dict.fromkeys(["uniform_", "normal_", "trunc_normal_", "ones_", "eye_", "orthogonal_"], ()),
    **dict.fromkeys(["zeros_", "xavier_uniform_", "kaiming_normal_"], ()),
}


def gradient_for(kind, grad):
    return grad.to_sparse() if kind is optim.SparseAdam else grad


def stepper(kind):
    def step(weight):
        def closure():
            weight.grad = gradient_for(kind, weight.detach() * 2)
            return weight.detach().square().sum()

        kind([weight], lr=0.1).step(closure)

    return step


def initializer(name):
    return lambda weight: getattr(nn.init, name)(weight, *INITIALIZERS[name])


def load_state(weight):
    layer = nn.Linear(3, 2, bias=False)
    layer.weight = weight
    layer.load_state_dict({"weight": tt.zeros(2, 3)})


WRITERS = {
    **{kind.__name__: stepper(kind) for kind in OPTIMIZERS},
    **{name: initializer(name) for name in INITIALIZERS},
    "load_state_dict": load_state,
    "max_norm": lambda weight: nn.functional.embedding(tt.tensor([1]), weight, max_norm=1),
}


def values():
    return np.arange(1, 7, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize("name", WRITERS)
def test_a_change_to_a_saved_weight_is_noticed(name):
    weight = nn.Parameter(tt.tensor(values()))
    loss = (weight * weight).sum()
    WRITERS[name](weight)
    with pytest.raises(RuntimeError, match="in-place operation has since modified it"):
        loss.backward()


@pytest.mark.parametrize("name", WRITERS)
def test_a_read_only_weight_is_refused(name):
    frozen = values()
    frozen.setflags(write=False)
    with pytest.raises(RuntimeError, match="read-only"):
        WRITERS[name](nn.Parameter(tt.from_numpy(frozen)))
    np.testing.assert_array_equal(frozen, values())


@pytest.mark.parametrize("kind", [kind for kind in OPTIMIZERS if kind is not optim.LBFGS])
def test_a_step_does_not_depend_on_layout_or_on_a_gradient_that_is_the_weight(kind):
    results = []
    for weight in (tt.tensor(values()), tt.tensor(values().T.copy()).t()):
        for grad in (tt.tensor(values()), None):
            own = nn.Parameter(weight.clone())
            own.grad = gradient_for(kind, own.detach() if grad is None else grad)
            kind([own], lr=0.1).step()
            results.append(own.tolist())
    np.testing.assert_allclose(results, [results[0]] * 4, rtol=1e-5)


@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam, optim.AdamW, optim.RMSprop])
def test_a_nan_gradient_reaches_its_own_weight_and_no_other(kind):
    weight = nn.Parameter(tt.ones(67))
    weight.grad = tt.ones(67).index_fill_(0, tt.tensor([3, 66]), math.nan)
    kind([weight], lr=0.1).step()
    assert tt.equal(weight.isnan(), weight.grad.isnan())


@pytest.mark.parametrize(
    "mode",
    [
        tt.no_grad,
        tt.inference_mode,
        lambda: tt.set_grad_enabled(False),
        lambda: tt.autocast("cpu"),
        lambda: tt.device("meta"),
        lambda: tt.autograd.graph.saved_tensors_hooks(lambda x: x * 0, lambda x: x),
    ],
)
def test_a_mode_belongs_to_its_thread(mode):
    seen = []

    def work():
        weight = tt.ones(1, 1, requires_grad=True)
        square = weight @ weight
        square.backward()
        seen.append((square.dtype, weight.grad.item()))

    thread = threading.Thread(target=work)
    with mode():
        thread.start()
        thread.join()
    assert seen == [(tt.float32, 2)]


class Identity(tt.autograd.Function):
    @staticmethod
    def forward(ctx, input):
        ctx.save_for_backward(input)
        return input.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad


@pytest.mark.parametrize(
    "link",
    [lambda x: x[:], lambda x: x[:].mul_(1), lambda x: x.unbind()[0][None], Identity.apply],
)
def test_a_deep_chain_is_walked_and_freed_on_a_small_stack(link):
    seen = []

    def work():
        end = (start := tt.ones(1, requires_grad=True)).clone()
        for _ in range(5000):
            end = link(end)
        end.backward(retain_graph=True)
        del end
        seen.append(start.grad.item())

    before = threading.stack_size(256 * 1024)
    try:
        thread = threading.Thread(target=work)
        thread.start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert seen == [1]
