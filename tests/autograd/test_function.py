import pytest

import tinytensor as tt
from tests.autograd.support import leaf, noise


def function(lib, forward, backward=None, **more):
    methods = {"forward": forward, "backward": backward, **more}
    members = {name: staticmethod(method) for name, method in methods.items() if method}
    return type("Custom", (lib.autograd.Function,), members)


def scaled_product(lib, seen):
    def forward(ctx, x, scale, y):
        seen.append((ctx.needs_input_grad, lib.is_grad_enabled()))
        ctx.save_for_backward(x, None, y)
        ctx.order = ctx.edges = ctx.outputs = ctx.steps = scale  # names that a node has too
        return x * y * scale

    def backward(ctx, grad):
        x, _, y = ctx.saved_tensors
        return grad * y * ctx.order, None, grad * x * ctx.edges

    return function(lib, forward, backward).apply


def test_forward_is_not_recorded_and_backward_is_the_users(lib):
    seen, x = [], leaf(lib, [1, 2])
    out = scaled_product(lib, seen)(x, 3, y=lib.full((2,), 5.0))
    out.sum().backward()
    assert seen == [((True, False, False), False)] and x.grad.tolist() == [15, 15]
    assert out.grad_fn.name() == "CustomBackward" and "grad_fn=<CustomBackward>" in repr(out)


def test_nothing_is_recorded_without_need(lib):
    apply, x = scaled_product(lib, []), leaf(lib, [1])
    assert not apply(x.detach(), 2, x.detach()).requires_grad
    for mode in (lib.no_grad, lib.inference_mode):
        with mode():
            assert apply(x, 2, x).grad_fn is None


def test_double_backward_through_saved_inputs(lib):
    inputs = noise(lib, 2, 3), 2.0, noise(lib, 3, seed=1)
    assert lib.autograd.gradgradcheck(scaled_product(lib, []), inputs)


def test_setup_context_and_double_backward_through_saved_outputs(lib):
    def forward(x, rate=2):
        return (x * rate).exp()

    def setup_context(ctx, inputs, output):
        ctx.rate = inputs[1]
        ctx.save_for_backward(output)

    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0] * ctx.rate, None

    apply = function(lib, forward, setup_context=setup_context, vjp=backward).apply
    assert lib.autograd.gradcheck(apply, noise(lib, 3))
    assert lib.autograd.gradgradcheck(lambda x: apply(x, rate=3), noise(lib, 3))
    assert apply(leaf(lib, 1), 5).grad_fn.rate == 5


def test_saved_tensors_are_checked_and_freed(lib):
    apply, x = scaled_product(lib, []), leaf(lib, [1])
    hidden = x * 1
    out = apply(hidden, 1, x)
    assert out.grad_fn.saved_tensors[2] is x
    out.backward()
    with pytest.raises(RuntimeError, match="second time"):
        out.backward()
    out = apply(hidden, 1, x)
    hidden.add_(1)
    with pytest.raises(RuntimeError, match="Custom saved" if lib is tt else "inplace"):
        out.backward()


@pytest.mark.parametrize("materialize", [True, False])
def test_several_outputs_of_every_kind(lib, materialize):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        fixed = x * 4
        ctx.mark_non_differentiable(fixed)
        return x * 2, x * 3, fixed, x.long(), "text"

    def backward(ctx, *grads):
        seen.extend(grad if grad is None else grad.tolist() for grad in grads)
        return grads[1] * 3

    x = leaf(lib, [1])
    *tensors, text = function(lib, forward, backward).apply(x)
    assert [out.requires_grad for out in tensors] == [True, True, False, False] and text == "text"
    tensors[1].backward()
    absent = [0] if materialize else None
    assert seen == [absent, [1], absent, absent, None] and x.grad.item() == 3


def test_backward_runs_even_if_no_gradient_reaches_it(lib):
    calls, x = [], leaf(lib, [1])
    inner = function(lib, lambda ctx, x: x * 2, lambda ctx, grad: calls.append(grad.item()))
    blocker = function(lib, lambda ctx, x: x * 2, lambda ctx, grad: None)
    blocker.apply(inner.apply(x).sin()).backward()
    assert calls == [0] and x.grad is None


@pytest.mark.parametrize("result", [lambda x: x, lambda x: x.view(2)])
def test_returning_an_input_or_a_view_of_it(lib, result):
    reverse = function(lib, lambda ctx, x: result(x), lambda ctx, grad: -grad).apply
    x = leaf(lib, [1, 2])
    hidden = x * 1
    out = reverse(hidden)
    assert out is not hidden and out.data_ptr() == hidden.data_ptr()
    (out * 3 + hidden).sum().backward()
    assert x.grad.tolist() == [-2, -2]
    with pytest.raises(RuntimeError, match="view"):
        out.mul_(2)
    hidden.mul_(2)
    with pytest.raises(RuntimeError, match="view"):
        out * 2


def test_a_tensor_from_outside_keeps_its_own_history():
    outside, x = leaf(tt, [5]), leaf(tt, [1])
    function(tt, lambda ctx, x: outside, lambda ctx, grad: grad * 2).apply(x).backward()
    assert outside.is_leaf and outside.grad is None and x.grad.item() == 2


def test_one_tensor_returned_twice(lib):
    twice = function(lib, lambda ctx, x: (x * 2,) * 2, lambda ctx, one, two: (one + two) * 2)
    x = leaf(lib, [1])
    first, second = twice.apply(x)
    (first + 10 * second).backward()
    assert x.grad.item() == 22


def exp_in_place(lib):
    def forward(ctx, x):
        array = x.detach().numpy()
        array[...] = x.exp().numpy()
        ctx.mark_dirty(x)
        ctx.save_for_backward(x)
        return x

    return function(lib, forward, lambda ctx, grad: grad * ctx.saved_tensors[0]).apply


@pytest.mark.parametrize("region", [lambda base: base, lambda base: base[1:]])
def test_mark_dirty_gives_the_input_and_its_base_a_new_history(lib, region):
    def program(x):
        base = x * 1
        target, sibling = region(base), base[:2]
        assert exp_in_place(lib)(target) is target and base._version > 0
        return base * 1, sibling * 1

    assert lib.autograd.gradcheck(program, noise(lib, 3))
    assert lib.autograd.gradgradcheck(program, noise(lib, 3))


def test_mark_dirty_is_refused_for_a_leaf_and_for_a_tensor_not_returned(lib):
    with pytest.raises(RuntimeError, match="leaf"):
        exp_in_place(lib)(leaf(lib, [1]))
    with pytest.raises(RuntimeError, match="dirty"):
        function(lib, lambda ctx, x: ctx.mark_dirty(x) or x * 2).apply(leaf(lib, [1]) * 1)


def test_once_differentiable_refuses_a_second_derivative(lib):
    @lib.autograd.function.once_differentiable
    def backward(ctx, grad):
        return lib.from_numpy(grad.detach().numpy() * 2), None

    x = leaf(lib, [3])
    out = function(lib, lambda ctx, x, label: x * 2, backward).apply(x, "label")
    (slope,) = lib.autograd.grad(out * out, x, create_graph=True)
    assert slope.item() == 24
    with pytest.raises(RuntimeError, match="twice"):
        slope.backward()


def test_backward_may_start_another_pass(lib):
    weight = leaf(lib, 3)

    def recompute(depth):
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return body(x)

        def backward(ctx, grad):
            (saved,) = ctx.saved_tensors
            x = saved.detach().requires_grad_(saved.requires_grad)
            with lib.enable_grad():
                body(x).backward(grad)
            return x.grad

        def body(x):
            return (recompute(depth - 1)(x) if depth else x) * weight

        return function(lib, forward, backward).apply

    x = leaf(lib, 2)
    (recompute(2)(x) * weight).backward()
    assert (x.grad.item(), weight.grad.item()) == (81, 216)


@pytest.mark.parametrize(
    ("error", "backward"),
    [
        (RuntimeError, lambda ctx, grad: grad),
        (RuntimeError, lambda ctx, grad: (grad, None, grad)),
        (RuntimeError, lambda ctx, grad: (grad, grad)),
        (RuntimeError, lambda ctx, grad: (grad[:1], None)),
        (RuntimeError, lambda ctx, grad: (grad.sum(), None)),
        (RuntimeError, lambda ctx, grad: (grad * 1j, None)),
        (RuntimeError, lambda ctx, grad: (1.0, None)),
        (NotImplementedError, None),
    ],
)
def test_a_wrong_gradient_is_refused(lib, error, backward):
    x = leaf(lib, [1, 2])
    with pytest.raises(error, match="backward" if lib is tt else None):
        function(lib, lambda ctx, x, k: x * k, backward).apply(x, 2).sum().backward()
    assert x.grad is None


def test_a_gradient_is_summed_and_cast_to_its_input(lib):
    def backward(ctx, grad):
        return grad.float().expand(3, 2), None, None

    x = leaf(lib, [1, 2])
    function(lib, lambda ctx, x: x * 2, backward).apply(x).sum().backward()
    assert x.grad.dtype == lib.float64 and x.grad.tolist() == [3, 3]


def test_misuse_is_refused(lib):
    x = leaf(lib, [1])
    with pytest.raises(TypeError, match="save_for_backward"):
        function(lib, lambda ctx, x: ctx.save_for_backward(3) or x * 2).apply(x)
    with pytest.raises(NotImplementedError):
        function(lib, None).apply(x)
    with pytest.raises(KeyError):
        function(lib, lambda ctx, x: {}["missing"]).apply(x)
    assert lib.is_grad_enabled()
