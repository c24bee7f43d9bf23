"""In-place writes, through views too: their gradients, version checks and refusals."""

import numpy as np
import pytest
import torch

import tinytensor as tt
from tests.autograd.support import leaf, noise

PROGRAMS = {}


def program(function):
    """`function(lib, base, w)` gets a (3, 4) result and a (4,) leaf, and returns tensors."""
    PROGRAMS[function.__name__] = function
    return function


@program
def base_itself(lib, base, w):
    return [base.mul_(w).add_(w).tanh_()]


@program
def with_itself(lib, base, w):
    return [base.add_(base).mul_(w)]


@program
def older_sibling(lib, base, w):
    older = base[:, 1]
    base[0].mul_(w)
    return [older, base]


@program
def view_of_a_view(lib, base, w):
    rows = base[1:]
    inner = rows.t()[::2, 0]
    inner.mul_(w[:2])
    return [rows, inner, base]


@program
def view_after_its_base_changed(lib, base, w):
    row, spread = base[2], base[:1].expand(5, 4)
    base.mul_(w)
    return [row, spread]


@program
def overlapping_windows(lib, base, w):
    windows = base.as_strided((4, 3), (2, 1), 1)
    base[1].mul_(w)
    return [windows]


@program
def diagonal(lib, base, w):
    base.diagonal(1).mul_(w[1:])
    return [base]


@program
def assignments(lib, base, w):
    base[0] = w * w
    base[1:, 2] = 7
    base[[2, 1], [0, 0]] = w[:2]
    base[base > 1] = w[3]
    base[2, 1:] += w[:3]
    return [base]


@program
def constant_fills(lib, base, w):
    base[0].zero_()
    base[1].fill_(w[0])
    base[2, :2].lt_(w[:2])
    return [base]


@program
def comparison_of_the_whole(lib, base, w):
    return [base.gt_(w) * w]


@program
def buffer_without_history(lib, base, w):
    buffer = base.new_zeros(2, 4)
    early = buffer[:, 1]
    buffer[1] = base[0] * w
    return [early, buffer]


@program
def base_with_gaps(lib, base, w):
    gapped = base.new_zeros(6, 9)[1::2, 1::2].detach()
    gapped.copy_(base)
    column = gapped[:, 2]
    gapped[1].mul_(w)
    return [gapped, column]


@program
def transposed_base(lib, base, w):
    turned = base.t().clone()
    turned[:, 1].mul_(w)
    return [turned]


@program
def geometry_in_place(lib, base, w):
    base.t_().unsqueeze_(0)
    base[0, :, 1].mul_(w)
    return [base]


@program
def real_views_of_complex(lib, base, w):
    number = base * (1 + 2j)
    parts = lib.view_as_real(number)
    number.imag[0].mul_(w)
    number[1].mul_(w * 1j)
    return [parts, number.real]


@program
def complex_view_of_real(lib, base, w):
    number = lib.view_as_complex(base.view(3, 2, 2))
    number[1].mul_(lib.complex(w[:2], w[2:]))
    base[2].mul_(w)
    return [base, number.imag]


@program
def view_made_a_leaf(lib, base, w):
    free = base.new_ones(2, 4)[1].requires_grad_()
    (slope,) = lib.autograd.grad((free[1:] * w[1:] * base[0, 1:]).sum(), free, create_graph=True)
    return [slope]


@program
def bits_carry_no_gradient(lib, base, w):
    bits = base.view(lib.int64)
    base.mul_(w)
    assert not bits.requires_grad
    return [base]


@program
def empty_region(lib, base, w):
    base[3:].mul_(w)
    return [base, base[:0]]


def values_and_two_gradients(lib, function, device="cpu"):
    x, w = noise(lib, 3, 4), noise(lib, 4, seed=1)
    outputs = function(lib, x.to(device) * 1, w.to(device))
    loss = sum((out * out * noise(lib, *out.shape).detach().to(device)).sum() for out in outputs)
    first = lib.autograd.grad(loss, [x, w], create_graph=True, materialize_grads=True)
    second = lib.autograd.grad(sum((g * g).sum() for g in first), [x, w], materialize_grads=True)
    return [each.detach().cpu().numpy() for each in (*outputs, *first, *second)]


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_writes_match_pytorch_to_second_order(name, device):
    ours = values_and_two_gradients(tt, PROGRAMS[name], device)
    for one, other in zip(ours, values_and_two_gradients(torch, PROGRAMS[name]), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-9, atol=1e-12)


def test_a_write_may_read_what_it_overwrites():
    def overlapping(x):
        base = x.clone()
        base[1:].mul_(base[:-1])
        return base.mul_(base)

    assert tt.autograd.gradcheck(overlapping, noise(tt, 4))
    assert tt.autograd.gradgradcheck(overlapping, noise(tt, 4))


def test_writes_through_a_base_whose_elements_coincide():
    def write_twice(x):
        base = x.new_zeros(1, 2).expand(3, 2).detach()
        base[0].copy_(x)
        base[1, :1].mul_(3)
        return base * 1, base[2] * 1

    assert tt.autograd.gradcheck(write_twice, noise(tt, 2))


WRITES = {
    "in place": lambda lib, y: y.add_(1),
    "through a view": lambda lib, y: y[0].zero_(),
    "through detach": lambda lib, y: y.detach().mul_(2),
    "by assignment": lambda lib, y: y.__setitem__([0], 5.0),
    "through out": lambda lib, y: lib.neg(y.detach(), out=y.detach()),
    "under no_grad": lambda lib, y: lib.no_grad()(y.neg_)(),
    "under inference_mode": lambda lib, y: lib.inference_mode()(y.neg_)(),
    "at random": lambda lib, y: y.detach().uniform_(),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_changed_saved_value_is_an_error_that_names_the_operator(lib, write):
    x = leaf(lib, [1, 2])
    result, hidden = x.exp(), x * 1
    for saved, output, name in ((result, result, "exp"), (hidden, hidden.sin(), "sin")):
        loss = output.sum()
        WRITES[write](lib, saved)
        with pytest.raises(RuntimeError, match=f"{name} saved" if lib is tt else "inplace"):
            loss.backward()


def test_a_value_that_no_rule_reads_may_change(lib):
    x = leaf(lib, [1, 2])
    hidden = x * 1
    loss = (hidden * lib.full((2,), 3.0) + hidden).sum()
    hidden.zero_()
    loss.backward()
    assert x.grad.tolist() == [4, 4]


def test_data_bypasses_the_version_check(lib):
    x = leaf(lib, [1, 2])
    loss = (x * x).sum()
    x.data.mul_(10)
    loss.backward()
    assert x._version == 0 and x.grad.tolist() == [20, 40]


def no_grad_view(lib, base):
    with lib.no_grad():
        return base[0]


def view_of_a_later_leaf(lib, x):
    base = x.detach()
    view = base[0]
    base.requires_grad_()
    return view


UNWRITABLE = {
    "a leaf": lambda lib, x: x,
    "a view of a leaf": lambda lib, x: x[0][:1],
    "a view of a later leaf": view_of_a_later_leaf,
    "one of several views": lambda lib, x: (x * 1).unbind()[0],
    "a view of one of several": lambda lib, x: (x * 1).split(1)[1][0],
    "a no_grad view": lambda lib, x: no_grad_view(lib, x * 1),
    "a no_grad view of a leaf": no_grad_view,
    "a view of a no_grad view": lambda lib, x: no_grad_view(lib, x * 1)[:1],
    "an expanded view": lambda lib, x: (x * 1)[:1].expand(3, 2),
}


@pytest.mark.parametrize("case", UNWRITABLE)
def test_a_write_that_cannot_be_recorded_is_refused_before_it_happens(lib, case):
    target = UNWRITABLE[case](lib, leaf(lib, [[1, 2], [3, 4]]))
    before = target.tolist()
    with pytest.raises(RuntimeError):
        target.mul_(2)
    with pytest.raises(RuntimeError):
        lib.mul(target.detach(), 2, out=target)
    assert target.tolist() == before


def test_no_grad_allows_writes_to_leaves_and_limited_views(lib):
    x = leaf(lib, [[1, 2], [3, 4]])
    with lib.no_grad():
        x.mul_(2)
        x[0].add_(1)
        x.unbind()[1].zero_()
    assert x.is_leaf and x.requires_grad and x.tolist() == [[3, 5], [0, 0]]


@pytest.mark.parametrize("take", [no_grad_view, lambda lib, base: base.unbind()[0]])
def test_a_limited_view_is_unusable_once_its_base_has_a_new_history(lib, take):
    base = leaf(lib, [[1, 2], [3, 4]]) * 1
    view = take(lib, base)
    base.mul_(2)
    with pytest.raises(RuntimeError, match="view"):
        view * 2


def test_a_random_fill_erases_the_history(lib):
    x = leaf(lib, [1, 2, 3])
    whole, part = x * 1, x * 1
    whole.uniform_()
    part[1:].normal_()
    (whole + part).sum().backward()
    assert x.grad.tolist() == [1, 0, 0]
