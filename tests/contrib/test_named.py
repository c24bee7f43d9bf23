import copy
import pickle

import pytest

import tinytensor as tt
from tests.contrib.support import close, random
from tinytensor.contrib.named import NamedTensor
from tinytensor.nn import functional as F

PLAIN = random(2, 3, 4)


def named(letters, *shape):
    return NamedTensor(random(*shape), [None if letter == "_" else letter for letter in letters])


def spelling(tensor):
    return "".join(name or "_" for name in tensor.names)


@pytest.mark.parametrize(
    ("ours", "plain", "letters"),
    [
        ("x.rename('a', ..., 'c')", "x", "aCc"),
        ("x.rename(C='D', N=None)", "x", "_DW"),
        ("x.rename(None)", "x", "___"),
        ("x.rename(None).refine_names(..., 'W').refine_names('N', None, 'W')", "x", "N_W"),
        ("x.align_to('W', 'H', 'N', 'C')", "x.permute(2, 0, 1)[:, None]", "WHNC"),
        ("x.rename(N=None).align_to('W', '...', 'H')", "x.permute(2, 0, 1)[..., None]", "W_CH"),
        ("x * x.sum(['N', 'W']).align_as(x)", "x * x.sum((0, 2), True)", "NCW"),
        ("x.rename(N=None) + x.rename(W=None)", "x + x", "NCW"),
        ("2 ** -abs(x) / (1 - x.exp())", None, "NCW"),
        ("PLAIN * x - PLAIN[0]", None, "NCW"),
        ("PLAIN.add(x, alpha=2)", None, "NCW"),
        ("~(x > 0) & (x == x)", None, "NCW"),
        ("tt.where(x > 0, x, 0).clamp(max=1).masked_fill(x < -1, 3)", None, "NCW"),
        ("F.gelu(F.relu(x)).float().clone()", None, "NCW"),
        ("x.max(x[0])", None, "NCW"),
        ("x.sum('C')", "x.sum(1)", "NW"),
        ("tt.mean(x, dim=('W', 0), keepdim=True)", "x.mean((2, 0), True)", "NCW"),
        ("x.var('N', False)", "x.var(0, False)", "CW"),
        ("x.var(False)", None, ""),
        ("x.norm(1, 'W')", "x.norm(1, 2)", "NC"),
        ("x.max('C').indices", "x.argmax(1)", "NW"),
        ("x.amax()", None, ""),
        ("x.topk(2, 'C').values", "x.topk(2, 1)[0]", "NCW"),
        ("F.softmax(x, 'C').cumsum('N')", "x.softmax(1).cumsum(0)", "NCW"),
        ("x.select('C', 1)", "x[:, 1]", "NW"),
        ("x.unbind('W')[2]", "x[..., 2]", "NC"),
        ("x.narrow('C', 0, 1).squeeze().unsqueeze(-1)", "x[:, 0, :, None]", "NW_"),
        ("x[:1, :1].squeeze('C')", "x[:1, 0]", "NW"),
        ("x.transpose('N', 'W')", "x.transpose(0, 2)", "WCN"),
        ("x.permute('C', 'W', 'N')", "x.permute(1, 2, 0)", "CWN"),
        (
            "x.flatten(['C', 'W'], 'F').unflatten('F', [('a', 6), ('b', -1)])",
            "x.view(2, 6, 2)",
            "Nab",
        ),
        ("tt.cat([PLAIN, x], 'C')", "tt.cat([x, x], 1)", "NCW"),
        ("tt.stack([x, x], 1)", None, "N_CW"),
        ("x[1, None, ..., 1:]", None, "_CW"),
        ("x[{'W': 0, 'N': slice(1)}]", "x[:1, :, 0]", "NC"),
        ("x @ x[0].rename(C='D').t()", "x @ x[0].t()", "NCD"),
        ("x @ x[0, 0]", None, "NC"),
        ("x[0, :, 0] @ x", None, "NW"),
        ("x[0, 0].dot(PLAIN[0, 0])", None, ""),
        ("F.linear(x, x[0].rename(C='D'), PLAIN[0, :, 0])", "F.linear(x, x[0], x[0, :, 0])", "NCD"),
        ("list(x)[1]", "x[1]", "CW"),
        ("pickle.loads(pickle.dumps(copy.deepcopy(x)))", "x", "NCW"),
    ],
)
def test_results_have_the_plain_values_and_these_names(ours, plain, letters):
    names = {"tt": tt, "F": F, "PLAIN": PLAIN, "pickle": pickle, "copy": copy}
    result = eval(ours, names | {"x": NamedTensor(PLAIN, ("N", "C", "W"))})
    assert spelling(result) == letters
    assert result.tensor.equal(eval(plain or ours, names | {"x": PLAIN}))


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("x + x.transpose('A', 'B')", RuntimeError, "add: .*'B' meets 'A'"),
        ("x.rename(B=None) * named('A', 3)", RuntimeError, "mul: .*'A' is misaligned"),
        ("x.add_(named('C', 3))", RuntimeError, "add_: "),
        ("tt.cat([x, x.t()])", RuntimeError, "cat: "),
        ("x.sum('C')", RuntimeError, "sum: no dimension is named 'C'"),
        ("x @ x", RuntimeError, "matmul: would sum over 'B'"),
        ("x @ x.t()", RuntimeError, "matmul: names must be different"),
        ("named('NAB', 2, 3, 3) @ named('MBC', 2, 3, 3)", RuntimeError, "'N' meets 'M'"),
        ("x.refine_names('A', 'C')", RuntimeError, "refine_names: "),
        ("x.rename('A')", RuntimeError, "need 2 names"),
        ("x.rename(A='B')", RuntimeError, "different"),
        ("x.rename(C='D')", RuntimeError, "no dimension"),
        ("x.rename('A', '1')", RuntimeError, "identifiers"),
        ("x.align_to('A')", RuntimeError, "align_to: "),
        ("x.rename(A=None).align_to('A', 'B')", RuntimeError, "align_to: "),
        ("x.align_to(..., 'A', ...)", RuntimeError, "at most one"),
        ("x.flatten(['B', 'A'], 'C')", RuntimeError, "follow each other"),
        ("x.reshape(9)", NotImplementedError, "reshape: has no rule"),
        ("x.squeeze_()", NotImplementedError, "squeeze_: has no rule"),
        ("tt.add(x, 1, out=x)", NotImplementedError, "out="),
        ("x[tt.tensor([0])]", TypeError, "integers"),
        ("NamedTensor(x.tensor, 'AB')", TypeError, "tuple of strings"),
    ],
)
def test_a_mismatch_raises_and_changes_nothing(code, error, message):
    x = named("AB", 3, 3)
    with pytest.raises(error, match=message):
        eval(code, globals() | {"x": x})
    assert spelling(x) == "AB" and x.tensor.equal(random(3, 3))


def test_writes_reach_the_plain_tensor_and_take_on_names():
    plain = tt.zeros(2, 3)
    x = same = NamedTensor(plain, ("N", None))
    x += NamedTensor(tt.ones(3), ("C",))
    x[{"C": 0}] = 5
    assert x is same and spelling(x) == "NC" and x.size("C") == 3
    assert plain.tolist() == [[5, 1, 1]] * 2
    assert x.rename(None).reshape(6).shape == (6,)


def test_gradients_flow_and_have_names():
    x, weight = named("NC", 2, 3).requires_grad_(), named("CD", 3, 4)
    seed = named("DN", 4, 2)
    (x @ weight).backward(seed)
    assert spelling(x.grad) == "NC"
    close(x.grad.tensor, (weight.tensor @ seed.tensor).T)


def test_autocast_and_tracing_see_the_tensor_inside():
    layer, x = tt.nn.Linear(3, 2), tt.randn(4, 3)

    def model(x):
        return layer(tt.sin(NamedTensor(x, ("N", "C"))) * 2).tensor

    with tt.autocast("cpu"):
        assert model(x).dtype is tt.bfloat16
    assert tt.allclose(tt.jit.trace(model, (x,))(-x), model(-x))


def test_a_function_mode_still_sees_the_named_tensor():
    seen = []

    class Recorder(tt.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.extend(types)
            return func(*args, **kwargs)

    x = named("A", 3)
    with Recorder():
        tt.sin(x)
    assert seen == [NamedTensor]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x.T", "CBA"),
        ("x.mT.data", "ACB"),
        ("x.movedim('A', 'C')", "BCA"),
        ("x.movedim((2, 0), (0, 1))", "CAB"),
        ("x.align_to(['C', ..., 'A'])", "CBA"),
        ("x.rename(('D', ...))", "DBC"),
        ("x.sum('B', keepdim=True).expand(-1, 5, -1)", "ABC"),
        ("tt.linalg.vector_norm(x, dim='B')", "AC"),
        ("tt.nn.functional.mse_loss(x, x)", ""),
        ("tt.nn.functional.mse_loss(x, x, reduction='none')", "ABC"),
        ("NamedTensor(x.tensor[0, 0], 'C')", "C"),
    ],
)
def test_names_follow_their_sizes(code, expected):
    result = eval(code, globals() | {"x": named("ABC", 2, 5, 4)})
    assert spelling(result) == expected
    assert list(result.shape) == [{"A": 2, "B": 5, "C": 4, "D": 2}[name] for name in expected]
