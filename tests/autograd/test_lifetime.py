"""Reference counting alone frees graphs, saved values and gradients, and does so early."""

import sys
import weakref

import pytest

import tinytensor as tt
from tests.autograd.support import leaf

pytestmark = pytest.mark.usefixtures("no_collector")


class Memory:
    """Watches the storage of a tensor."""

    def __init__(self, tensor):
        self.storage = tensor.untyped_storage()

    @property
    def in_use(self):
        return sys.getrefcount(self.storage) > 2  # this object's reference, and the argument


class Exp(tt.autograd.Function):
    @staticmethod
    def forward(ctx, x, in_place):
        result = x.exp_() if in_place else x.exp()
        if in_place:
            ctx.mark_dirty(x)
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0], None


def with_hooks(y):
    y.retain_grad()
    y.register_hook(lambda grad: None)
    return y


GRAPHS = {
    "saved result": lambda y: y.exp(),
    "saved result in place": lambda y: y.exp_(),
    "saved input then written": lambda y: y.add_(y.sin()),
    "written through a view": lambda y: y[0].tanh_(),
    "view saved then base written": lambda y: y.add_(y[:1].sin()),
    "several outputs": lambda y: y.sort()[0],
    "gradient graph": lambda y: tt.autograd.grad(y.exp().sum(), y, create_graph=True)[0],
    "hooks": with_hooks,
    "function": lambda y: Exp.apply(y, False),
    "function in place": lambda y: Exp.apply(y, True),
    "function in place on a view": lambda y: Exp.apply(y[:1], True),
}


@pytest.mark.parametrize("case", GRAPHS)
def test_dropping_the_result_frees_the_graph(case):
    y = leaf(tt, [1, 2]) * 2
    first = weakref.ref(y.grad_fn)
    result = GRAPHS[case](y)
    del y
    assert first() is not None
    del result
    assert first() is None


def test_a_gradient_with_history_does_not_keep_its_leaf_alive():
    x = leaf(tt, 2)
    (x * x).backward(create_graph=True)
    watched = weakref.ref(x)
    del x
    assert watched() is None


def test_only_values_that_a_needed_rule_reads_are_kept():
    hidden, constant = leaf(tt, [1, 2]) + 1, tt.ones(2)
    unread, read = Memory(hidden), Memory(constant)
    result = hidden * constant
    del hidden, constant
    assert result.requires_grad and read.in_use and not unread.in_use


@pytest.mark.parametrize("exp", [tt.exp, lambda x: Exp.apply(x, False)])
@pytest.mark.parametrize("retain", [False, True])
def test_saved_values_and_gradients_go_as_soon_as_they_are_consumed(exp, retain):
    early = leaf(tt, [1, 2]) * 2
    late = exp(early.sin())
    saved, gradients, seen = Memory(late), [], []
    late.register_hook(lambda grad: gradients.append(Memory(grad)))
    early.register_hook(lambda grad: seen.append((saved.in_use, gradients[0].in_use)))
    loss = (late * 3).sum()
    del late
    loss.backward(retain_graph=retain)
    assert seen == [(retain, False)]


def test_a_new_gradient_joins_the_old_before_the_pass_goes_on():
    first, last, seen = leaf(tt, 1), leaf(tt, 1), []
    for _ in range(2):
        hidden = first * 2
        hidden.register_hook(lambda grad: seen.append(last.grad.item()))
        (hidden * last).backward()
    assert seen[1] == 4


def test_a_fresh_gradient_becomes_the_leafs_without_a_copy():
    x, addresses = leaf(tt, [1, 2]), []
    x.register_hook(lambda grad: addresses.append(grad.data_ptr()))
    (x * x).sum().backward()
    assert addresses == [x.grad.data_ptr()]
