import pytest
import torch

import tinytensor as tt
from tests.autograd.support import noise

both_speeds = pytest.mark.parametrize("fast", [False, True])


def with_gradient(lib, forward, rule, materialize=True):
    class Claimed(lib.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.set_materialize_grads(materialize)
            ctx.save_for_backward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, grad):
            return rule(grad, *ctx.saved_tensors)

    return Claimed.apply


@both_speeds
@pytest.mark.parametrize("complex", [False, True])
def test_right_gradients_pass_and_the_inputs_are_left_as_they_were(lib, fast, complex):
    def func(x, scale, y, empty):
        return x.t() * y * scale, x.abs().sum(), y * 1j, empty * 2

    x, y = noise(lib, 2, 3, complex=complex), noise(lib, 2, seed=1)
    inputs, before = (x, 2, y, noise(lib, 0 if lib is tt else 1)), x.tolist()
    assert lib.autograd.gradcheck(func, inputs, fast_mode=fast) is True
    assert lib.autograd.gradgradcheck(
        func, inputs, fast_mode=fast, gen_non_contig_grad_outputs=True
    )
    assert x.tolist() == before and x.grad is None


def test_the_function_may_hold_its_input_directly(lib):
    weight = noise(lib, 3)
    assert lib.autograd.gradcheck(lambda _: weight.sin(), weight)


WRONG = {
    "factor": (False, lambda x: x * x, lambda grad, x: grad * x),
    "nan": (False, lambda x: x * 2, lambda grad, x: grad * float("nan")),
    "transposed": (False, lambda x: x.cumsum(0), lambda grad, x: grad.cumsum(0)),
    "no conjugate": (True, lambda x: x * x, lambda grad, x: grad * 2 * x),
    "no imaginary part": (True, lambda x: x * 1, lambda grad, x: grad.real + 0j),
    "ignores its argument": (False, lambda x: x.sum(), lambda grad, x: x * 0 + 1),
}


@both_speeds
@pytest.mark.parametrize("case", WRONG)
def test_wrong_gradients_fail(lib, case, fast):
    complex, forward, rule = WRONG[case]
    func, x = with_gradient(lib, forward, rule), noise(lib, 3, complex=complex)
    with pytest.raises(RuntimeError):
        lib.autograd.gradcheck(func, x, fast_mode=fast)
    assert lib.autograd.gradcheck(func, x, fast_mode=fast, raise_exception=False) is False


@both_speeds
def test_a_wrong_second_gradient_fails_only_gradgradcheck(lib, fast):
    func, x = with_gradient(lib, lib.sin, lambda grad, x: grad * x.detach().cos()), noise(lib, 3)
    assert lib.autograd.gradcheck(func, x, fast_mode=fast)
    with pytest.raises(RuntimeError, match="Jacobian mismatch"):
        lib.autograd.gradgradcheck(func, x, noise(lib, 3, seed=1), fast_mode=fast)


def test_an_output_without_history_must_be_constant(lib):
    x = noise(lib, 2)
    assert lib.autograd.gradcheck(lib.ones_like, x)
    assert lib.autograd.gradcheck(lambda x: (x * 2, x.long()), x)
    assert not lib.autograd.gradcheck(lambda x: x.detach() * 2, x, raise_exception=False)


def test_a_gradient_that_changes_between_passes_needs_nondet_tol(lib):
    calls = iter(range(1000))
    func = with_gradient(lib, lib.clone, lambda grad, x: grad * (1 + next(calls) * 1e-9))
    assert not lib.autograd.gradcheck(func, noise(lib, 2), raise_exception=False)
    assert lib.autograd.gradcheck(func, noise(lib, 2), nondet_tol=1e-6)


def test_backward_must_handle_an_undefined_gradient(lib):
    func = with_gradient(lib, lib.neg, lambda grad, x: -grad, materialize=False)
    assert lib.autograd.gradcheck(func, noise(lib, 2), check_undefined_grad=False)
    with pytest.raises(RuntimeError if lib is tt else TypeError):
        lib.autograd.gradcheck(func, noise(lib, 2))


def test_unsuitable_inputs_are_refused_or_warned_about(lib):
    with pytest.raises(ValueError, match="require"):
        lib.autograd.gradcheck(lib.sin, lib.ones(2))
    with pytest.raises(RuntimeError, match=r"expand|stride"):
        lib.autograd.gradcheck(lib.sin, noise(lib, 1).expand(2))
    with pytest.warns(UserWarning, match=r"(?i)input #?0"):
        lib.autograd.gradcheck(lib.neg, lib.ones(2, requires_grad=True), eps=0.25)


@pytest.mark.parametrize(
    ("check", "option"),
    [
        ("gradcheck", "check_forward_ad"),
        ("gradcheck", "check_batched_grad"),
        ("gradcheck", "check_batched_forward_grad"),
        ("gradgradcheck", "check_fwd_over_rev"),
        ("gradgradcheck", "check_batched_grad"),
    ],
)
def test_further_checks_pass_for_operators(check, option):
    options = {option: True}
    if option == "check_batched_forward_grad":
        options["check_forward_ad"] = True
    inputs = noise(tt, 2), noise(tt, 2, complex=True)
    assert getattr(tt.autograd, check)(lambda x, z: (x.sin() * z, x.exp()), inputs, **options)


@pytest.mark.parametrize("lib", [tt, torch])
def test_a_wrong_tangent_and_an_unbatchable_backward_are_found(lib):
    class Double(lib.autograd.Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
        backward = staticmethod(lambda ctx, grad: grad.new_tensor(2 * grad.item()))
        jvp = staticmethod(lambda ctx, tangent: 3 * tangent)

    def check(**options):
        options |= {"raise_exception": False, "check_undefined_grad": False}
        return lib.autograd.gradcheck(Double.apply, noise(lib, 1)[0], **options)

    assert check() and not check(check_forward_ad=True) and not check(check_batched_grad=True)
