import pytest

from tests.autograd.support import leaf


def test_tensor_hooks_chain_until_they_are_removed(lib):
    x = leaf(lib, [1])
    first = x.register_hook(lambda grad: grad + 1)
    x.register_hook(lambda grad: None)
    with x.register_hook(lambda grad: grad * 10):
        assert lib.autograd.grad(x + x, x)[0].item() == 30
    first.remove()
    first.remove()
    (x + x).backward()
    assert x.grad.item() == 2


def test_a_hook_may_remove_itself(lib):
    x = leaf(lib, [1])
    handle = x.register_hook(lambda grad: handle.remove() or grad * 5)
    for _ in range(2):
        (x * 1).backward()
    assert x.grad.item() == 6


def test_every_kind_of_hook_runs_in_its_turn(lib):
    early, late, order = leaf(lib, 1), leaf(lib, 1), []

    def note(name):
        return lambda *grads: order.append(name)

    for name, tensor in {"early": early, "late": late}.items():
        tensor.register_post_accumulate_grad_hook(note(f"{name} accumulated"))
        tensor.register_hook(note(name))
    for _ in range(2):  # on the second pass, the leaves' nodes are older than the whole graph
        order.clear()
        hidden = early * 2
        out = hidden * late * late
        hidden.grad_fn.register_hook(note("after node"))
        hidden.grad_fn.register_prehook(note("before node"))
        hidden.register_hook(note("hidden"))
        out.backward()
        assert order == [
            *("late", "late accumulated"),
            *("hidden", "before node", "after node"),
            *("early", "early accumulated"),
        ]


def test_node_hooks_replace_gradients(lib):
    x, w = leaf(lib, [1, 1]), leaf(lib, 3)
    y = x * w
    y.grad_fn.register_prehook(lambda outputs: (outputs[0] * 2,))
    y.grad_fn.register_hook(lambda inputs, outputs: (inputs[0] + outputs[0], inputs[1] + 1))
    y.sum().backward()
    assert x.grad.tolist() == [8, 8] and w.grad.item() == 5


def test_retain_grad_sees_what_the_hooks_made_and_adds_up(lib):
    x = leaf(lib, [1])
    y = x * 2
    assert not y.retains_grad
    for tensor in (x, y, y):
        tensor.retain_grad()
    y.register_hook(lambda grad: grad * 3)
    y.backward(retain_graph=True)
    y.backward()
    assert y.retains_grad and not x.retains_grad
    assert (y.grad.item(), x.grad.item()) == (6, 12)


def test_after_a_write_hooks_see_the_old_value_and_retain_grad_the_new(lib):
    y, seen = leaf(lib, [1]) * 1, []
    y.retain_grad()
    y.register_hook(lambda grad: seen.append(grad.item()))
    y.mul_(5).backward()
    assert seen == [5] and y.grad.item() == 1


def test_retain_grad_follows_a_view_through_writes(lib):
    base = leaf(lib, [1, 2]) * 1
    view = base[:1]
    view.retain_grad()
    view.mul_(2)
    base.mul_(3)
    (view * 7).backward()
    assert view.grad.item() == 7


def test_a_hook_watches_one_of_several_outputs(lib):
    x = leaf(lib, [1, 2, 3])
    first, second, _ = x.unbind()
    second.register_hook(lambda grad: grad * 4)
    (first + second).backward()
    assert x.grad.tolist() == [1, 4, 0]


def test_a_hook_after_accumulation_can_step_the_leaf(lib):
    def step(weight):
        weight.data.sub_(weight.grad)
        weight.grad = None

    w = leaf(lib, 10)
    w.register_post_accumulate_grad_hook(step)
    lib.autograd.grad(w * w, w)
    (w * w + w).backward()
    assert w.item() == -11 and w.grad is None


@pytest.mark.parametrize(
    ("error", "hook"),
    [
        (RuntimeError, lambda grad: grad[:1]),
        (RuntimeError, lambda grad: grad.float()),
        (TypeError, lambda grad: 3),
        (KeyError, lambda grad: {}["missing"]),
    ],
)
def test_a_bad_hook_stops_the_pass(lib, error, hook):
    x = leaf(lib, [1, 2])
    x.register_hook(hook)
    with pytest.raises(error):
        x.sum().backward()
    assert x.grad is None and lib.is_grad_enabled()


def test_hooks_need_a_gradient_to_watch(lib):
    constant = lib.ones(1)
    for refused in (
        constant.retain_grad,
        lambda: constant.register_hook(print),
        lambda: constant.register_post_accumulate_grad_hook(print),
        lambda: (leaf(lib, 1) * 2).register_post_accumulate_grad_hook(print),
    ):
        with pytest.raises(RuntimeError):
            refused()
