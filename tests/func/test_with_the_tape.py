"""The transforms beside hooks, anomaly detection, `.grad` and writes to tangents."""

import pytest

import tinytensor as tt
from tests.func.programs import check, evaluate
from tinytensor import func
from tinytensor.autograd import forward_ad
from tinytensor.func._batch_rules import RULES

pytestmark = pytest.mark.filterwarnings(
    "ignore:There is a performance drop", "ignore:`torch.jit", "ignore:Using backward"
)


@pytest.mark.parametrize(
    "body",
    [
        "(x * w).sum().backward(create_graph=True);return tangent(w.grad)",
        "tangent(x + 1).mul_(2);return tangent(x * x)",
        "tangent(v.clone().add_(x)).mul_(2);return tangent(x * x)",
        "return tangent(lib.inference_mode()(lib.sin)(x))",
        "return tangent(v.scatter(0, ids[[0, 3]], x)), tangent(x.scatter(0, ids[:1], 2.0))",
    ],
)
def test_tangents_by_hand(body):
    check(
        f"tangent = lambda x: ad.unpack_dual(x).tangent; def f(x): {body}; "
        "with ad.dual_level(): r = f(ad.make_dual(v, u)); r"
    )


def test_set_refuses_a_tensor_with_a_tangent():
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="set_"):
        forward_ad.make_dual(tt.ones(2), tt.ones(2)).set_(tt.zeros(2))


@pytest.mark.parametrize("block", [tt.autograd.graph.save_on_cpu, tt.autograd.detect_anomaly])
@pytest.mark.filterwarnings("ignore:.*nomaly")
def test_blocks_that_watch_the_tape_change_no_result(block):
    text = "f = lambda x: smooth(x).sum(); hessian(f)(v), jacrev(grad(f))(v), vmap(grad(f))(m)"
    with block():
        found = evaluate(tt, text)
    tt.testing.assert_close(found, evaluate(tt, text))


def test_a_modules_backward_hooks_run_under_every_transform():
    layer, x = tt.nn.Tanh(), tt.rand(2, 3, requires_grad=True)
    layer.register_full_backward_hook(lambda module, inputs, outputs: (2 * inputs[0],))
    slope = 1 - x.tanh() ** 2
    gradient = func.grad(lambda x: layer(x).sum())
    tt.testing.assert_close(func.vmap(gradient)(x), 2 * slope)
    tt.testing.assert_close(tt.autograd.grad(func.vmap(layer)(x).sum(), x)[0], 2 * slope)
    tt.testing.assert_close(func.jvp(layer, (x,), (x,))[1], x * slope)
    tt.testing.assert_close(func.jvp(gradient, (x,), (x,))[1], -4 * x.tanh() * slope * x)


@pytest.mark.filterwarnings("ignore:vmap")
@pytest.mark.parametrize(
    "text",
    [
        "vmap(lambda x: x.as_subclass(lib.Tensor) * lib.Tensor(x.float()))(m)",
        "vmap(lambda x: x.bincount(minlength=3))(ids.view(2, 2))",
        "vmap(lambda n: v.repeat_interleave(n))(lib.stack([ids[:3], ids[1:]]))",
        "vmap(lambda x: jacfwd(lambda y: 2 * y)(x).add_(x))(m)",
        "vmap(lambda n: F.ctc_loss(t.log_softmax(2)[:, 0], ids[:1], n, n * 0 + 1))(ids[::2])",
    ],
)
def test_under_vmap(text):
    check(text)


def test_a_fused_operator_with_no_rule_loops_and_keeps_its_gradient(monkeypatch):
    monkeypatch.delitem(RULES, "_fake_quantize")
    x = tt.rand(2, 3, requires_grad=True)
    with pytest.warns(UserWarning, match="no batching rule"):
        y = func.vmap(lambda x: tt.fake_quantize_per_tensor_affine(x, 0.1, 0, 0, 99))(x)
    assert tt.autograd.grad(y.sum(), x)[0].eq(1).all()


@pytest.mark.parametrize(
    "text",
    [
        "vmap(look)(x)",
        "vmap(lambda i: look(x[1], i))(ids)",
        "look(x[1])",
        "look(x.narrow(0, 1, 1)[0])",
    ],
)
def test_a_sparse_gradient_reaches_a_stack_of_tables(text):
    found = [
        evaluate(
            tt,
            f"x = t.requires_grad_(); look = lambda x, i=ids: F.embedding(i, x, 0, sparse={sparse})"
            f"; {text}.sin().sum().backward(); x.grad.to_dense()",
        )
        for sparse in (True, False)
    ]
    tt.testing.assert_close(*found)


def test_repeats_are_checked_in_every_example():
    repeat = func.vmap(lambda counts: tt.ones(2).repeat_interleave(counts, output_size=3))
    with pytest.raises(RuntimeError, match="add up to 3"):
        repeat(tt.tensor([[1, 2], [1, 1]]))
