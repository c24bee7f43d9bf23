"""A trace replays what the Python did, at other sizes too, or says why it cannot."""

import builtins
import collections
import concurrent.futures
import copy
import io
import json
import math
import pickle
import threading
import warnings

import numpy as np
import pytest

import tinytensor as tt
from tests.jit import models
from tinytensor import jit, nn
from tinytensor.testing import assert_close
from tinytensor.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("error::tinytensor.jit.TracerWarning")


@pytest.mark.parametrize("name", models.MODELS)
def test_models_replay_at_other_sizes(name):
    model, inputs = models.build(name)
    traced = jit.trace(model, inputs(1, 2))
    for x in (inputs(2, 2), inputs(3, 7)):
        assert_close(traced(x), model(x), rtol=0, atol=0)


def test_a_traced_module_shares_parameters_and_trains_as_the_original():
    model, inputs = models.build("resnet")
    twin, x = copy.deepcopy(model.train()), inputs(4, 0)
    traced = jit.trace(model, x)  # one pass, which moves the statistics; the check moves nothing
    twin(x)
    assert list(traced.state_dict()) == list(model.state_dict())
    assert traced.fc.weight is model.fc.weight and isinstance(traced, jit.ScriptModule)
    for network in (traced, twin):
        optimizer = tt.optim.SGD(network.parameters(), 0.1)
        network(x[:3]).square().sum().backward()
        optimizer.step()
    assert_close(model.state_dict(), twin.state_dict())


def test_copies_and_casts_use_their_own_parameters():
    model, inputs = models.build("resnet")
    x = inputs(2, 0)
    traced = jit.trace(model, x)
    wide = copy.deepcopy(traced).double()
    assert_close(wide(x.double()).float(), traced(x))
    frozen = jit.freeze(traced)
    expected = model(x)
    model.fc.bias.data += 1
    assert_close((frozen(x), traced(x)), (expected, expected + 1))
    assert not list(frozen.parameters())
    with pytest.raises(RuntimeError, match=r"jit\.save"):
        pickle.dumps(traced)


SIZED = {
    "view": lambda x: x.view(x.size(0), -1),
    "len": lambda x: x.reshape(len(x), -1) / len(x),
    "shape slices": lambda x: x.view(x.shape[:-1] + (2, 2)),  # noqa: RUF005
    "Size": lambda x: tt.zeros(tt.Size([x.size(1)]) + x.shape[:1]),
    "numel": lambda x: x.sum() / x.numel() + tt.numel(x) * x.shape[1:].numel(),
    "arithmetic": lambda x: x[:, : (x.size(1) + 1) // 2] * x.size(0) ** -0.5,
    "reflected": lambda x: x.size(0) - x.size(1) / (x + 9) + 7 % x.size(0),
    "rounding": lambda x: x[: math.ceil(x.size(0) / 2), -x.size(1) + 1 :],
    "factories": lambda x: tt.arange(x.size(1)) + tt.tensor([x.size(0)]) + tt.eye(x.size(1)),
    "product": lambda x: x.view(math.prod(x.shape[:2]), int(np.prod(x.shape[2:]))),
    "legacy": lambda x: tt.Tensor(x.size(0), 2).fill_(1) + x.new(x.size(0), 2).zero_(),
    "by value": lambda x: tt.ones((x > 0).nonzero().size(0)),
    "a tensor as a size": lambda x: x.flatten()[: (x > 0).sum()],
    "strides": lambda x: x.as_strided((x.size(0), 2), (x.stride(0), 1)),
    "isinstance": lambda x: x * (x.size(0) if isinstance(x.size(0), int) else 0),
    "as a tensor": lambda x: x * (x.size(0).to(tt.float32) if jit.is_tracing() else x.size(0)),
    "deep copy": lambda x: copy.deepcopy(x).mul_(2) + x,
    "einsum": lambda x: tt.einsum("...i,ji", x, x[0]),
    "equal sizes that differ later": lambda x: tt.zeros(x.size(1), x.size(0), 4, 4),
}


@pytest.mark.parametrize("function", SIZED.values(), ids=SIZED)
def test_sizes_are_followed_by_where_they_came_from(function):
    traced, x = jit.trace(function, tt.randn(4, 4, 4)), tt.randn(3, 5, 4)
    assert_close(traced(x), function(x))


FIXED = {
    "branch": lambda x: x + 1 if x.size(0) > 3 else x,
    "loop": lambda x: sum(x[place] for place in range(x.size(0))),
    "int": lambda x: x * int(x.shape[0]),
    "sqrt": lambda x: x / math.sqrt(len(x)),
    "numpy": lambda x: x * np.log(x.size(0)),
    "key": lambda x: x * {3: 1, 4: 2}[x.size(0)],
    "list": lambda x: tt.stack([x] * x.size(0)),
    "iteration": lambda x: sum(row for row in x),
    "rank": lambda x: x[:-2].squeeze().view(*x[:-2].squeeze().shape[:-1], -1, 1),
}


@pytest.mark.parametrize("function", FIXED.values(), ids=FIXED)
def test_a_size_that_steered_python_is_checked_in_each_replay(function):
    traced, x = jit.trace(function, tt.randn(4, 2)), tt.randn(4, 5)
    assert_close(traced(x), function(x))
    with pytest.raises(RuntimeError, match=r"test_trace\.py:\d+.*trace again"):
        traced(tt.randn(3, 2))


def test_gradients_taken_inside_a_trace_fix_its_sizes():
    def slope(x):
        return tt.autograd.grad((x.sin() * x).sum(), x)[0]

    traced, x = jit.trace(slope, tt.randn(3, requires_grad=True)), tt.randn(3, requires_grad=True)
    assert_close(traced(x), slope(x))
    with pytest.raises(RuntimeError, match="trace again"):
        traced(tt.randn(1))


@pytest.mark.parametrize(
    "read",
    [
        *(bool, int, float, tt.Tensor.item, tt.Tensor.tolist, np.asarray),
        *(lambda x: x.numpy(), lambda x: x.equal(x), lambda x: [1, 2][x.long()], lambda x: 1 in x),
    ],
)
def test_a_value_that_reaches_python_warns_at_that_line(read):
    with pytest.warns(jit.TracerWarning, match="values reach Python") as caught:
        jit.trace(lambda x: (read(x), x + 1)[1], tt.ones(()))
    assert [warning.filename for warning in caught] == [__file__]


def test_writes_and_views_replay():
    def function(x, y):
        z = tt.from_numpy(np.ones(3, np.float32))
        z += x[0]
        row = y[0]
        y[:, 1:].mul_(z[1:])
        y.t_()
        tt.add(x, 1, out=x)
        kept = x.t()
        kept.contiguous().zero_()
        z.data = z.data * 2
        return row + z, kept * 1, y.view(-1, y.size(0))

    traced = jit.trace(lambda x, y: function(x, y)[:2], (tt.randn(2, 3), tt.randn(1, 3)))
    for _ in range(2):
        given = tt.randn(4, 3), tt.randn(1, 3)
        copies = copy.deepcopy(given)
        assert_close(traced(*given), function(*copies)[:2])
        assert_close(given, copies)


def test_packed_sequences_replay_with_other_lengths():
    lstm, rnn = nn.LSTM(2, 3), nn.utils.rnn

    def function(x, lengths):
        output, (last, _) = lstm(rnn.pack_padded_sequence(x, lengths, enforce_sorted=False))
        return rnn.pad_packed_sequence(output)[0], last

    traced = jit.trace(function, (tt.randn(4, 2, 2), tt.tensor([2, 4])))
    given = tt.randn(6, 3, 2), tt.tensor([5, 1, 3])
    assert_close(traced(*given), function(*given))


def test_inputs_are_told_apart_from_each_other_and_from_constants():
    x = tt.ones(2)
    traced = jit.trace(lambda a, b: a - 2 * b + 10 * x, (x, x))
    assert traced(tt.zeros(2), tt.full((2,), 3.0)).tolist() == [4, 4]


def test_a_result_that_was_its_input_in_the_trace_may_differ_later():
    traced = jit.trace(
        lambda a, b: (tt.broadcast_tensors(a, b)[0], a * 1), (tt.ones(1), tt.ones(1))
    )
    assert [len(x) for x in traced(tt.ones(1), tt.ones(3))] == [3, 1]


def test_nested_inputs_and_outputs_and_keywords():
    Pair = collections.namedtuple("Pair", "low high")

    def function(pair, table, scale=None):
        return {"pair": Pair(pair[0] * scale, pair[1][0]), "sums": [table["a"] + table["b"]]}

    def inputs(n):
        table = {"b": tt.rand(n), "a": tt.rand(n)}
        return {"scale": tt.rand(()), "table": table, "pair": (tt.rand(n), [tt.rand(n)])}

    with pytest.raises(RuntimeError, match="strict=False"):
        jit.trace(function, example_kwarg_inputs=inputs(2))
    traced, given = jit.trace(function, example_kwarg_inputs=inputs(2), strict=False), inputs(3)
    assert_close(traced(**given), function(**given))
    assert type(traced(given["pair"], given["table"], given["scale"])["pair"]) is Pair
    for change in ({"table": {"a": tt.rand(3)}}, {"scale": 2}, {"extra": tt.rand(3)}):
        with pytest.raises(RuntimeError, match="function"):
            traced(**given | change)
    with pytest.warns(jit.TracerWarning, match="list"):
        jit.trace(lambda x: [x], tt.ones(1))


def test_what_is_not_a_tensor_is_refused():
    with pytest.raises(RuntimeError, match="one is a int"):
        jit.trace(lambda x, n: x * n, (tt.ones(1), 2))
    with pytest.raises(RuntimeError, match="one is a str"):
        jit.trace(lambda x: (x, "label"), tt.ones(1))
    with pytest.raises(RuntimeError, match="example_inputs"):
        jit.trace(nn.ReLU())


def test_trace_module_records_several_methods():
    class Coder(nn.Linear):
        def decode(self, y):
            return y @ self.weight

    model, x = Coder(3, 2), tt.randn(5, 3)
    traced = jit.trace_module(model, {"forward": tt.ones(1, 3), "decode": tt.ones(1, 2)})
    assert_close(traced.decode(traced(x)), model.decode(model(x)))
    assert "self.weight" in traced.decode.code and "decode" not in traced.code


def test_the_check_finds_another_branch():
    warnings.simplefilter("ignore", jit.TracerWarning)

    def function(x):
        return x * 2 if x.sum() > 0 else x - 5

    with pytest.raises(jit.TracingCheckError, match="differ"):
        jit.trace(function, tt.ones(2), check_inputs=[(-tt.ones(2),)])
    with pytest.raises(jit.TracingCheckError, match="differ"):
        jit.trace(lambda x: x + tt.tensor(np.random.rand(2)), tt.ones(2))
    unchecked = jit.trace(function, tt.ones(2), check_inputs=[(-tt.ones(2),)], check_trace=False)
    assert unchecked(-tt.ones(1)).item() == -2


def test_random_operators_draw_anew():
    traced = jit.trace(nn.Dropout(), tt.ones(64))
    assert not traced(tt.ones(64)).equal(traced(tt.ones(64)))


def test_gradients_follow_no_grad_checkpoints_and_custom_functions():
    class Straight(tt.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.round())
        backward = staticmethod(lambda ctx, grad: grad)

    straight = Straight.apply

    def function(x):
        with tt.no_grad():
            scale = x.abs().max()
        return checkpoint(lambda y: y.sin() * scale, straight(x), use_reentrant=True).sum()

    traced, x = jit.trace(function, tt.randn(2).requires_grad_()), tt.randn(5).requires_grad_()
    traced(x).backward()
    assert_close(x.grad, (x.round().cos() * x.abs().max()).detach())


def test_autocast_inside_a_trace_is_recorded():
    model, inputs = models.build("attention")
    function = tt.autocast("cpu")(lambda x: model(x) * len(x))
    traced, x = jit.trace(function, inputs(2, 3)), inputs(3, 4)
    assert_close(traced(x), function(x))


def test_replacing_a_buffer_warns():
    class Counter(nn.Module):
        def forward(self, x):
            self.count = self.count + 1
            return x * self.count

    counter = Counter()
    counter.register_buffer("count", tt.zeros(()))
    with pytest.warns(jit.TracerWarning, match="'count' was replaced"):
        jit.trace(counter, tt.ones(1), check_trace=False)


def test_a_tensor_that_no_traced_operator_made_warns():
    def function(x):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            return pool.submit(tt.sin, x).result() + 1

    with pytest.warns(jit.TracerWarning, match="taken as a constant"):
        jit.trace(function, tt.ones(2))


def test_graph_and_code_print():
    model, inputs = models.build("resnet")
    traced = jit.trace(model, inputs(2, 0))
    assert "%linear : float32[2, 5] = aten::linear(%view, %fc.weight, %fc.bias)" in str(
        traced.graph
    )
    assert "view = adaptive_avg_pool2d.view(adaptive_avg_pool2d.size(0), -1)" in traced.code
    assert "aten::conv2d" in [node.kind() for node in traced.graph.nodes()]
    compile(traced.code, "code", "exec")


def test_tracing_belongs_to_one_thread_and_leaves_nothing_behind():
    seen, kept, before = [], [], (dict(vars(tt.Tensor)), builtins.len)

    def function(x):
        thread = threading.Thread(target=lambda: seen.append((jit.is_tracing(), type(len(x)))))
        thread.start(), thread.join()
        kept.extend([jit.is_tracing(), x.size(0)])
        raise KeyError

    with pytest.raises(KeyError):
        jit.trace(function, tt.ones(2))
    assert seen == [(False, int)] and kept[0] and not jit.is_tracing()
    assert (dict(vars(tt.Tensor)), builtins.len) == before
    assert (tt.ones(kept[1]) * kept[1]).tolist() == [2, 2] and type(kept[1] + 1) is int


def test_a_traced_module_can_be_traced_inside_another():
    model, inputs = models.build("attention")
    outer = nn.Sequential(jit.trace(model, inputs(2, 3)), nn.Tanh())
    x = inputs(3, 5)
    assert_close(jit.trace(outer, inputs(1, 4))(x), model(x).tanh())


def test_submodules_can_be_called_before_and_after_saving():
    body = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Flatten())
    model = nn.Sequential(collections.OrderedDict(body=body, head=nn.LSTM(4, 2))).eval()
    traced, x = jit.trace(model, tt.randn(2, 3)), tt.randn(5, 3)
    traced.save(file := io.BytesIO())
    for each in (traced, jit.load(io.BytesIO(file.getvalue())), copy.deepcopy(traced)):
        assert_close((each.body(x), each.head(each.body(x))), (body(x), model(x)))
        assert_close(each.get_submodule("body.0")(x), body[0](x))
    assert_close(jit.optimize_for_inference(traced)(x), model(x))
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in model.modules())
    with pytest.raises(RuntimeError, match="trace again"):
        traced.head = nn.Identity()


def test_a_submodule_has_its_own_guards_and_refuses_what_it_took_from_its_parent():
    class Part(nn.Module):
        def forward(self, x, other=0):
            return (x if len(x) > 1 else -x) + other + getattr(self, "kept", 0)

    class Whole(nn.ModuleDict):
        def forward(self, x):
            assert len(x) > 1
            self.stashed.kept = x * 2
            return self.plain(x) + self.twice(x, x) + self.sized(x, len(x)) + self.stashed(x)

    names = ["twice", "sized", "stashed", "unused"]
    traced = jit.trace(Whole({name: Part() for name in ["plain", *names]}), tt.ones(2))
    assert traced.plain(tt.ones(3)).tolist() == [1, 1, 1]
    with pytest.raises(RuntimeError, match="holds only if"):
        traced.plain(tt.ones(1))
    for name in names:
        with pytest.raises(RuntimeError, match="trace this module by itself"):
            getattr(traced, name)(tt.ones(2))


def test_what_a_model_keeps_from_a_trace_is_harmless():
    class Keeper(nn.Module):
        def forward(self, x):
            self.sizes, self.rows, type(self).measure = x.shape, len(x), len
            return x + 1

    jit.trace(model := Keeper(), tt.ones(2, 3), check_trace=False)
    assert json.dumps([model.rows, model.sizes]) == "[2, [2, 3]]"
    assert model.measure("abc") == pickle.loads(pickle.dumps(model.measure))(tt.ones(3)) == 3


def test_an_interrupt_while_a_trace_ends_leaves_nothing_behind(monkeypatch):
    def interrupt(*args):
        monkeypatch.undo()
        raise KeyboardInterrupt

    before = dict(vars(tt.Tensor)), dict(vars(tt.Size)), builtins.len
    monkeypatch.setattr(jit._watching, "delattr", interrupt, raising=False)
    with pytest.raises(KeyboardInterrupt):
        jit.trace(tt.sin, tt.ones(1))
    assert (dict(vars(tt.Tensor)), dict(vars(tt.Size)), builtins.len) == before
