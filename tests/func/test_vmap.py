import threading

import pytest

import tinytensor as tt
from tests.func.programs import check, evaluate, refused

pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop")


@pytest.mark.parametrize(
    "text",
    [
        "vmap(smooth, in_dims=1, out_dims=-1)(m)",
        "lib.vmap(lib.dot, in_dims=(0, None))(m, v)",
        "vmap(lambda d, k: {'a': d['x'] * k, 'b': (d['y'], v)}, ({'x': -1, 'y': None}, "
        "None))({'x': t, 'y': u}, 2)",
        "vmap(lambda p, q: p[0] + p[1] + q, ((0, 0), None))((m, m), v)",
        "vmap(lambda p: p[0] + p[1], (0,))([m, m])",
        "vmap(lambda x: (x, v, x[0]), out_dims=(1, None, 0))(m)",
        "vmap(lambda x: x, out_dims=(1,))(m)",
        "vmap(lambda x, scale: x * scale)(m, scale=v)",
        "vmap(lambda x: x.max(0))(t)",
        "vmap(lambda x: (smooth(x), x[:2]), chunk_size=3, out_dims=1)(m)",
        "vmap(lambda x: (x.sin() @ x).sum())(m[:0])",
        "vmap(smooth)(m[:1])",
        "vmap(lib.nn.Linear(3, 2).double())(t)",
        "vmap(lambda x: lib.tensor([x.ndim, len(x), x.numel(), x.is_contiguous()]))(t)",
        "vmap(lambda x, y: x * y)(m.float(), m[:, 0])",
        "vmap(lambda x: x * s)(v.float())",
        "vmap(lambda x, i: x[i])(m, ids)",
        "vmap(lambda i: t[:, i, 1:])(ids)",
        "vmap(lambda x, i: x[i, :, i % 2], (None, 0))(t.mT.reshape(3, 4, 2), ids.view(2, 2))",
        "vmap(lambda x: x[[0, 1], :, [2, 0]])(t.expand(2, -1, -1, -1))",
        "vmap(lambda x: x[v > 1])(m)",
        "vmap(lambda x: x.masked_fill(x > 1, x[0]))(m)",
        "vmap(lambda i: F.one_hot(i, 3))(ids)",
        "vmap(lambda x: x.view(-1), 1)(t[:1])",
        "vmap(lambda x: x.contiguous(memory_format=lib.contiguous_format).view(-1), 2)(t)",
        "vmap(lambda x: x.as_strided((2,), (2,)))(m)",
        "vmap(lambda x: (x.sum(0), x.softmax(-1), x.cumsum(0), x.argmax(), x.t()))(v)",
        "vmap(lambda x: lib.distributions.Normal(x, x).log_prob(v))(m)",
        "vmap(lambda x: lib.distributions.Categorical(logits=x).log_prob(ids))(m)",
        "y = m.clone(); vmap(lambda x: x.mul_(2)[1:].add_(v[0]), 1)(y), y",
        "y = m.clone(); vmap(lambda x, i: x.__setitem__(i, 0) or x)(y, ids), y",
        "y = m.clone(); vmap(lambda x: x.unsqueeze_(0))(y)",
        "y = m.clone(); vmap(lambda x: x[1:])(y).zero_(); y",
    ],
)
def test_as_pytorch(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        "vmap(lib.sin)()",
        "vmap(lib.sin)(s)",
        "vmap(lib.sin)(3)",
        "vmap(lib.sin, None)(v)",
        "vmap(lib.sin, 1)(v)",
        "vmap(lib.sin, [0])(v)",
        "vmap(lib.sin, (0, 0))(v)",
        "vmap(lib.sin, ('0',))(v)",
        "vmap(lib.add)(v, m)",
        "vmap(lambda x: 3)(v)",
        "vmap(lambda x: None)(v)",
        "vmap(lib.sin, 0, 2)(v)",
        "vmap(lib.sin, 0, None)(v)",
        "vmap(lib.sin, 0, (0, 0))(v)",
        "vmap(lib.sin, 0, 'x')(v)",
        "vmap(lib.sin, randomness='some')",
        "vmap(lib.sin, chunk_size=0)",
        "vmap(lambda x: x.sum(1))(m)",
        "vmap(lambda x: x.sum(-2))(m)",
        "vmap(lambda x: x[0, 0])(m)",
        "vmap(lambda x: x.view(12))(m)",
        "vmap(lambda x: x + m[:, 0])(m)",
        "vmap(lambda x: x.add_(v))(v)",
        "vmap(lambda x: x.requires_grad_())(m)",
        "vmap(lambda x: (x * w).sum().backward())(m)",
        "vmap(lambda x: x.numpy())(m)",
        "vmap(lambda i: F.embedding(i, m))(ids * 2)",
        "vmap(lambda i: F.one_hot(i))(ids)",
        "vmap(lambda x: F.binary_cross_entropy(x, x))(lib.tensor([0.5, 2.0]))",
    ],
)
def test_misuse_raises_pytorchs_error(text):
    refused(text)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x[0].item()", "Python number"),
        ("x if x.sum() > 0 else -x", "steer"),
        ("lib.full((2,), x[0])", "Python number"),
        ("x.tolist()", "each example"),
        ("lib.tensor([x[0], x[1]])", "use stack"),
        ("lib.tensor([[x[0]], [x[1]]])", "use stack"),
        ("x[x > 1]", "shape cannot depend"),
        ("x.unique()", "under vmap"),
        ("lib.rand(3)", "randomness="),
        ("F.dropout(v)", "randomness="),
        ("u.add_(x)", "all examples share"),
        ("u[1:].copy_(x[1:])", "all examples share"),
        ("lib.zeros(3).__setitem__(0, x[0])", "all examples share"),
        ("lib.add(x, 1, out=u)", "all examples share"),
    ],
)
def test_what_cannot_be_batched_says_why(body, message):
    with pytest.raises(RuntimeError, match=message):
        evaluate(tt, f"vmap(lambda x: {body})(m)")


@pytest.mark.parametrize(
    "body",
    [
        "(x + 1).view(-1)",
        "lib.distributions.MultivariateNormal(x[0], x[1].diag()).log_prob(v)",
        "lib.distributions.VonMises(x, x).log_prob(v)",
        "(y := x * 1).__setitem__(y > 1, 0) or y",
        "lib.add(x, 1, out=x * 0)",
        "x.expand(2, 2, 2, 3).contiguous(memory_format=lib.channels_last)",
    ],
)
def test_as_a_loop_where_pytorch_refuses(body):
    text = f"f = lambda x: {body}; vmap(f, 1)(t), lib.stack([f(x) for x in t.unbind(1)])"
    tt.testing.assert_close(*evaluate(tt, text))


def test_checks_of_values_see_every_example():
    with pytest.raises(ValueError, match="scale"):
        tt.vmap(lambda x: tt.distributions.Normal(x, x).mean)(tt.tensor([0.5, -2.0]))
    with pytest.raises(IndexError, match="index_select"):
        tt.vmap(lambda i: tt.ones(2).index_select(0, i))(tt.tensor([[0], [-1]]))


def test_a_tensor_that_escapes_cannot_be_used():
    kept, errors = [], []

    def use(x):
        with pytest.raises(RuntimeError, match="escaped") as error:
            x + 1
        errors.append(error)

    def function(x):
        kept.append(x)
        thread = threading.Thread(target=use, args=(x,))
        thread.start()
        thread.join()
        return x

    tt.vmap(function)(tt.ones(2))
    use(kept[0])
    tt.vmap(lambda x: use(kept[0]) or x)(tt.ones(2))
    assert len(errors) == 3


def test_a_batched_tensor_prints_its_examples():
    shown = []
    tt.vmap(lambda x: shown.append(f"{x}") or x)(tt.arange(2))
    assert shown == ["BatchedTensor(shape=(), examples=\ntensor([0, 1]))"]


def test_an_operator_without_a_rule_loops_and_warns():
    with pytest.warns(UserWarning, match="linspace has no batching rule"):
        found = tt.vmap(lambda x: tt.linspace(x, 2 * x, 3))(tt.tensor([2.0, 4.0]))
    assert found.tolist() == [[2, 3, 4], [4, 6, 8]]


DRAWS = [
    "lib.rand(50)",
    "lib.randn(5, 10)",
    "lib.randint(1000, (50,))",
    "lib.randint(3, 1000, size=(50,))",
    "lib.randperm(50)",
    "lib.rand_like(x)",
    "lib.randn_like(shared)",
    "lib.randint_like(x, 1000)",
    "lib.normal(0.0, 1.0, (50,))",
    "lib.normal(shared, shared)",
    "lib.bernoulli(shared)",
    "lib.poisson(shared)",
    "lib.multinomial(shared, 20)",
    "x.clone().uniform_()",
    "x.clone().bernoulli_(0.5)",
    "F.dropout(x)",
    "F.dropout(shared)",
    "F.gumbel_softmax(x)",
    "lib.distributions.Normal(x, 1).rsample()",
]


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("randomness", ["same", "different"])
@pytest.mark.parametrize("chunk_size", [None, 2])
def test_examples_share_their_draws_or_not_as_asked(draw, randomness, chunk_size):
    found, one = evaluate(
        tt,
        f"shared = lib.full((50,), 0.5); f = lambda x: {draw}; "
        f"vmap(f, 0, 0, {randomness!r}, chunk_size={chunk_size})(shared.repeat(3, 1)), f(shared)",
    )
    assert (found.shape, found.dtype) == ((3, *one.shape), one.dtype)
    assert [tt.equal(found[0], other) for other in found[1:]] == [randomness == "same"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "vmap(lambda x: lib.rand(2), randomness='different')(m)",
        "vmap(lambda x: lib.rand(2), randomness='same')(m)",
        "vmap(lambda x: lib.randperm(5), randomness='different')(m)",
        "vmap(vmap(lambda x: lib.rand(2), randomness='same'), randomness='different')(m)",
        "vmap(vmap(lambda x: lib.rand(2), randomness='different'), randomness='same')(m)",
        "vmap(lambda x: lib.bernoulli(x / 2), randomness='different')(m)",
    ],
)
def test_draws_follow_pytorchs_stream(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        "vmap(lambda x: lib.bernoulli(x / 2), randomness='same')(m)",
        "vmap(lambda x: u.uniform_(), randomness='different')(m)",
    ],
)
def test_impossible_draws_are_refused(text):
    refused(text)
