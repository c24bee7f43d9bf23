"""Each operator on a nested tensor against PyTorch's dense one on each component in turn."""

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import tinytensor as tt
from tests.harness import assert_same, from_torch

RAGGED = (3, 1, 4)


def F(lib):
    return lib.nn.functional


def heads(x):
    return x.unflatten(-1, (2, 3)).transpose(1, 2)


def joined(x):
    return x.transpose(1, 2).flatten(2)


def attend(lib, x, **options):
    return joined(
        F(lib).scaled_dot_product_attention(*map(heads, (x, x.sin(), x.cos())), **options)
    )


def in_place(x, w):
    y = x * 2
    y += w[0]
    y.transpose(1, 2).mul_(x.transpose(1, 2)).sigmoid_()
    return y


def assigned(x, w):
    y = x * 2
    y[..., 1:3] = w[0, :2]
    y[x < 0] = 3
    return y


# Of x (batch, ragged, 6), a dense w (6, 6), and a dense b (batch, 6).
CASES = {
    "arithmetic": lambda lib, x, w, b: (1 - x * x / 3).exp() + -(x**2),
    "dense operands": lambda lib, x, w, b: w[0] * x + b[:, None] - w[0, 0] + w[:1],
    "nested broadcast": lambda lib, x, w, b: x - x.mean(-1, keepdim=True),
    "centred": lambda lib, x, w, b: x - x.mean(1, keepdim=True),
    "choosing": lambda lib, x, w, b: lib.where(x > 0, x, w[0]).masked_fill(x < -1, 2).clamp(max=1),
    "activations": lambda lib, x, w, b: F(lib).gelu(x) + F(lib).relu(x * 1, True) + F(lib).mish(x),
    "in place": lambda lib, x, w, b: in_place(x, w),
    "assignment": lambda lib, x, w, b: assigned(x, w),
    "casts": lambda lib, x, w, b: x.to(lib.cdouble).real.clone() + lib.ones_like(x) + x.long(),
    "loss": lambda lib, x, w, b: F(lib).mse_loss(x, x.sin(), reduction="none"),
    "cross entropy": lambda lib, x, w, b: F(lib).cross_entropy(x.mT, x.argmin(2), reduction="none"),
    "one hot": lambda lib, x, w, b: F(lib).one_hot(x.argmax(2), 6) * x,
    "pad": lambda lib, x, w, b: F(lib).pad(F(lib).pad(x, (2, 1), "reflect"), (0, 0, 1, 0)),
    "gather": lambda lib, x, w, b: x.gather(2, x.argsort(2)) * x.gather(1, x.argsort(1)),
    "repeats": lambda lib, x, w, b: heads(x).repeat_interleave(2, 1).roll((1, 2), (2, 3)),
    "broadcast": lambda lib, x, w, b: lib.cat(lib.broadcast_tensors(x[..., :1], b[:, None]), 2),
    "linear": lambda lib, x, w, b: F(lib).linear(x, w[:4], w[0, :4]),
    "embedding": lambda lib, x, w, b: F(lib).embedding(x.argmax(-1), w) * w[x.argmin(-1)] * x,
    "norms": lambda lib, x, w, b: F(lib).rms_norm(F(lib).layer_norm(x, (6,), w[0], w[1]), [6]),
    "ragged norm": lambda lib, x, w, b: F(lib).layer_norm(x, x.shape[1:]),
    "normalize": lambda lib, x, w, b: F(lib).normalize(x, dim=-1) + F(lib).normalize(x),
    "softmax": lambda lib, x, w, b: x.softmax(-1) + F(lib).softmax(x * 400, 1) + x.log_softmax(1),
    "softmax last": lambda lib, x, w, b: heads(x).mT.softmax(-1),
    "sum": lambda lib, x, w, b: x.sum(1) + heads(x).mean(2).flatten(1),
    "sums within": lambda lib, x, w, b: heads(x).sum((1, 3)) + x.var(-1) + x.norm(dim=2),
    "sum of both": lambda lib, x, w, b: x.sum((1, 2)) + x.amax((1, 2)),
    "extremes": lambda lib, x, w, b: x.max(1).values * x.argmin(1) + x.amin(1) + x.logsumexp(1),
    "max of two": lambda lib, x, w, b: lib.max(x, -x).min(-1)[0],
    "scans": lambda lib, x, w, b: x.cumsum(1).flip(1, 2).sort(-1)[0].topk(2)[0],
    "matrix on the right": lambda lib, x, w, b: (x @ w) * (x @ w[0]).unsqueeze(-1),
    "matrix on the left": lambda lib, x, w, b: w @ x.mT,
    "one for each": lambda lib, x, w, b: lib.bmm(x, b[:, :, None] * w),
    "gram": lambda lib, x, w, b: x.transpose(1, 2) @ x,
    "small products": lambda lib, x, w, b: x.unflatten(2, (2, 3)) @ x.unflatten(2, (3, 2)),
    "scores": lambda lib, x, w, b: ((x @ x.mT / 2).tril() + x[..., :1] + b[:, None, :1]).softmax(
        -1
    ),
    "attention by hand": lambda lib, x, w, b: (heads(x) @ heads(x).mT).softmax(-1) @ heads(x),
    "attention": lambda lib, x, w, b: attend(lib, x),
    "causal attention": lambda lib, x, w, b: attend(lib, x, is_causal=True, scale=0.3),
    "masked attention": lambda lib, x, w, b: attend(lib, x, attn_mask=(x @ x.mT).unsqueeze(1)),
    "pooling attention": lambda lib, x, w, b: F(lib).scaled_dot_product_attention(b[:, None], x, x),
    "view": lambda lib, x, w, b: x.contiguous().view(len(x), -1, 2, 3).permute(0, 3, 2, 1),
    "reshape": lambda lib, x, w, b: heads(x).transpose(1, 2).reshape(*x.shape[:2], -1),
    "reshape across": lambda lib, x, w, b: x.reshape(len(x), -1, 3).flatten(1),
    "reshape_as": lambda lib, x, w, b: x.unflatten(2, (3, 2)).reshape_as(x).movedim(1, 2),
    "squeeze": lambda lib, x, w, b: x.unsqueeze(1).unsqueeze(-1).squeeze((1, 4)),
    "expand": lambda lib, x, w, b: x[..., :1].expand(-1, -1, 6) * b[:, None].expand_as(x),
    "chunks": lambda lib, x, w, b: lib.cat(x.chunk(3, -1)[::-1], 2) * x.split([1, 5], 2)[0],
    "stack": lambda lib, x, w, b: lib.stack([lib.stack(x.unbind(2), 1)] * 2, 3),
    "longer": lambda lib, x, w, b: lib.cat([x, x[:, 1:]], 1),
    "slices": lambda lib, x, w, b: x[:, None, :2, ::2] + x.narrow(2, 1, 3)[:, None, :1],
    "last row": lambda lib, x, w, b: x[:, -1] + x.select(1, 0),
}


def make(parts, kind):
    if kind != "gaps":
        return tt.nested.as_nested_tensor(parts, layout=getattr(tt, kind))
    padded = tt.nested.as_nested_tensor(parts).to_padded_tensor(tt.nan, (len(parts), 6, 6))
    lengths = tt.tensor([len(part) for part in parts])
    return tt.nested.narrow(padded.roll(1, 1), 1, 1, lengths, layout=tt.jagged)


def check(name, kind, lengths, device="cpu"):
    torch.manual_seed(0)
    shapes = [*((n, 6) for n in lengths), (6, 6), (len(lengths), 6)]
    theirs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    ours = [from_torch(leaf, device).requires_grad_() for leaf in theirs]
    *parts, w, b = theirs
    with sdpa_kernel(SDPBackend.MATH):  # the one that has second gradients
        expected = [CASES[name](torch, x[None], w, b[i, None])[0] for i, x in enumerate(parts)]
    got = CASES[name](tt, make(ours[:-2], kind), *ours[-2:]).unbind()
    if device == "meta":
        assert [x.shape for x in got] == [x.shape for x in expected]
        return
    assert_same(list(got), expected)
    found = []
    for lib, results, leaves in ((tt, got, ours), (torch, expected, theirs)):
        for _ in range(2):  # the first gradient, and then the second
            loss = sum((x * x + (x + n).sin()).sum() for n, x in enumerate(results))
            results = lib.autograd.grad(loss, leaves, create_graph=True, materialize_grads=True)
            found.append(list(results))
    assert_same(found[:2], found[2:], 1e3)


@pytest.mark.parametrize(
    ("kind", "lengths"),
    [
        ("jagged", RAGGED),
        ("gaps", RAGGED),
        ("strided", RAGGED),
        ("strided", (2, 2)),
        ("jagged", (1,)),
    ],
)
@pytest.mark.parametrize("name", CASES)
def test_values_and_two_gradients_are_those_of_a_loop(name, kind, lengths):
    check(name, kind, lengths)


@pytest.mark.parametrize("device", ["reference", "meta"])
@pytest.mark.parametrize("name", CASES)
def test_other_back_ends_agree(name, device):
    check(name, "jagged", RAGGED, device)


@pytest.mark.parametrize("name", ["linear", "softmax", "attention", "sums within", "scores"])
def test_a_component_may_be_empty(name):
    check(name, "jagged", (2, 0, 3))


@pytest.mark.parametrize("kind", ["jagged", "strided"])
@pytest.mark.parametrize("options", [{"need_weights": False}, {"average_attn_weights": False}])
def test_multihead_attention_takes_nested_batches(kind, options):
    layer = tt.nn.MultiheadAttention(6, 2, batch_first=True)
    queries, keys = ([tt.randn(n, 6) for n in lengths] for lengths in ((3, 1), (2, 4)))
    outputs, weights = layer(make(queries, kind), *[make(keys, kind)] * 2, **options)
    for place, (query, key) in enumerate(zip(queries, keys, strict=True)):
        expected = layer(query, key, key, **options)
        tt.testing.assert_close(outputs[place], expected[0])
        if weights is not None:
            tt.testing.assert_close(weights[place, :, : len(query), : len(key)], expected[1])


def test_a_whole_transformer_takes_nested_batches():
    model = tt.nn.Transformer(6, 2, 1, 1, 8, dropout=0.0, batch_first=True)
    sources, targets = ([tt.randn(n, 6) for n in lengths] for lengths in ((3, 1), (2, 4)))
    outputs = model(make(sources, "jagged"), make(targets, "jagged"), tgt_is_causal=True)
    for output, source, target in zip(outputs, sources, targets, strict=True):
        mask = model.generate_square_subsequent_mask(len(target))
        tt.testing.assert_close(output, model(source, target, tgt_mask=mask))


def test_no_operator_pays_for_padding():
    lengths = tt.tensor([10**6] + [1] * 10**4)  # padded, that would be 160 GB
    x = tt.nested.nested_tensor_from_jagged(tt.ones(int(lengths.sum()), 4), lengths=lengths)
    x.requires_grad_()
    y = tt.nn.functional.layer_norm(x @ tt.ones(4, 2) + 1, (2,)).softmax(1).sum(1)
    y.sum().backward()
    tt.testing.assert_close(y, tt.ones(len(lengths), 2))
    assert x.grad.numel() == 4 * lengths.sum()
