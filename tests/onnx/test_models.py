"""Whole models pass ONNX's checker, and match in onnxruntime at sizes other than the traced."""

import io

import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import tinytensor as tt
from tests.jit import models
from tests.jit.test_trace import SIZED
from tests.onnx.support import matches, runner
from tinytensor import nn
from tinytensor.export import Dim
from tinytensor.nn import functional as F
from tinytensor.onnx import OnnxExporterError, export

pytestmark = pytest.mark.filterwarnings("error::tinytensor.jit.TracerWarning")

NODES = {
    "mlp": {"Gemm", "Relu"},
    "resnet": {"Conv", "BatchNormalization", "MaxPool", "GlobalAveragePool"},
    "lstm": {"LSTM"},
    "gru": {"GRU"},
    "rnn": {"RNN"},
    "gpt": {"LayerNormalization", "Gelu", "Softmax"},
}


def open_axes(name):
    return {0: "batch"} | ({} if name == "mlp" else {2 if name == "resnet" else 1: "length"})


@pytest.mark.parametrize("opset", [11, 17, None])
@pytest.mark.parametrize("name", models.MODELS)
def test_models_match_at_other_sizes(name, opset):
    model, inputs = models.build(name)
    options = {"input_names": ["x"], "dynamic_axes": {"x": open_axes(name)}, "opset_version": opset}
    proto = export(model, (inputs(1, 3),), **options).model_proto
    matches(proto, model, (inputs(1, 1),), (inputs(3, 7),))
    assert proto.opset_import[0].version == (opset or 20)
    assert proto.graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert opset or NODES.get(name, set()) <= {node.op_type for node in proto.graph.node}


def test_weights_and_nodes_are_named_after_the_modules():
    model, inputs = models.build("resnet")
    graph = export(model, inputs(2, 0)).model_proto.graph
    used = {name for name in model.state_dict() if not name.endswith("tracked")}
    assert used <= {tensor.name for tensor in graph.initializer}
    assert "layers.1.conv2/Conv" in [node.name for node in graph.node]


def test_a_saved_trace_exports_too():
    model, inputs = models.build("gpt")
    tt.jit.trace(model, inputs(2, 3)).save(file := io.BytesIO())
    loaded = tt.jit.load(io.BytesIO(file.getvalue()))
    program = export(loaded, inputs(1, 2), dynamic_shapes={"codes": {0: Dim("n"), 1: Dim("t")}})
    matches(program.model_proto, model, (inputs(3, 5),))


def assigned(x, index, value):
    x = x * 1
    x[index] = value
    return x


def through_views(x):
    y = x * 2
    row, flat, before = y[0], y.view(-1), y + 0
    y.transpose(0, 1)[1:, :, ::2].add_(1).relu_()
    flat[3] = 9
    row.t().diagonal().zero_()
    left, right = y.detach().split([1, 3], 2)
    right *= left
    return y, row, flat, before, left


def to_the_input(x):
    view = x[:, 1]
    x.mul_(3)
    tt.sin(x[0], out=x[-1])
    x.unsqueeze_(0)
    return view, x, tt.cos(x, out=tt.empty(0))


def not_through_copies(x):
    y = x + 1
    y.transpose(0, 1).reshape(-1).zero_()
    y.transpose(0, 2).contiguous().zero_()
    y.contiguous().reshape(-1).add_(1)
    y[[0]].zero_()
    nn.Parameter(y[1], requires_grad=False).neg_()
    return y


def steps(x):
    out = x.new_zeros(x.size(0), 4, x.size(1))
    for place in range(4):
        out[:, place] = x[..., place] + out[:, place - 1]
    return out


PROGRAMS = {name: SIZED[name] for name in SIZED if name != "strides"} | {
    **{each.__name__: each for each in (through_views, to_the_input, not_through_copies, steps)},
    "mask": lambda x: (x[x > 0], assigned(x, x > 0, 0), assigned(x, x > 0, x[x > 0] * 2)),
    "picks": lambda x: x[tt.arange(len(x)), x[..., 0].argmax(1)],
    "assigned picks": lambda x: assigned(x, (tt.arange(len(x)), slice(None), 0), x[..., 1]),
    "last": lambda x: x[:, x.size(1) - 1] + x[:, -1] + x.narrow(1, -1, 1).squeeze(1),
    "statistics": lambda x: x.var(1) + x.std() + x.norm(dim=1) + x.mean((0, 1)),
    "resized": lambda x: F.interpolate(x.mT, size=x.size(0) * 2, mode="linear"),
    "pooled": lambda x: F.adaptive_avg_pool1d(x.mT, 2) + F.adaptive_max_pool1d(x.mT, 2),
    "padded": lambda x: F.pad(x, (0, 0, 0, -x.size(1) % 3)).roll(1, 1).flip(0),
    "loss": lambda x: F.cross_entropy(x.flatten(0, 1), x.flatten(0, 1).argmin(1)),
    "fixed table": lambda x: x * tt.lgamma(tt.tensor([1.0, 2.5, 3.0, 4.0])),
}


@pytest.mark.parametrize("function", PROGRAMS.values(), ids=PROGRAMS)
def test_sizes_writes_and_views_are_followed(function):
    x = tt.randn(4, 4, 4)
    before = x.clone()
    program = export(function, x, dynamic_shapes=[{0: Dim("rows"), 1: Dim("columns")}])
    assert x.equal(before) and x.shape == before.shape
    matches(program.model_proto, function, (x,), (tt.randn(3, 5, 4),))


def test_a_write_that_depends_on_a_size_of_one_is_refused():
    def function(x):
        y = x + 1
        y[:, 0].contiguous().zero_()
        return y

    with pytest.raises(OnnxExporterError, match="larger example"):
        export(function, tt.ones(1, 2, 2), dynamic_shapes=[{0: Dim("n")}])


def test_an_axis_that_python_fixes_cannot_be_dynamic():
    def function(x):
        return x * int(x.size(1))

    with pytest.raises(OnnxExporterError, match=r"test_models.py:\d+ works only while t is 3"):
        export(function, tt.ones(2, 3), dynamic_axes={"x": {1: "t"}})
    with pytest.raises(OnnxExporterError, match="works only while n is 1"):
        export(lambda x: x if len(x) > 1 else -x, tt.ones(1), dynamic_axes={"x": {0: "n"}})
    proto = export(function, tt.ones(2, 3), dynamic_shapes=[[Dim.AUTO, Dim.AUTO]]).model_proto
    matches(proto, function, (tt.ones(5, 3),))
    assert proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value == 3


def test_a_branch_on_a_size_is_checked_when_the_model_runs():
    def function(x):
        return x.sum() if len(x) > 2 else x.mean()

    run = runner(export(function, tt.ones(3), dynamic_axes={"x": [0]}).model_proto)
    assert run(tt.ones(5))[0].item() == 5
    with pytest.raises(InvalidArgument, match=r"check: .* > 2"):
        run(tt.ones(2))
    promised = export(function, tt.ones(3), dynamic_shapes=[[Dim("n", min=3)]]).model_proto
    assert [node.op_type for node in promised.graph.node] == ["ReduceSum"]


def test_a_custom_function_exports_its_forward():
    class Twice(tt.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)

    matches(export(Twice.apply, tt.ones(2)).model_proto, Twice.apply, (tt.randn(2),))


def test_random_numbers_have_their_distribution():
    def function(x):
        drawn = tt.multinomial(x[:2].cumsum(0), len(x), replacement=True)
        return F.dropout(x, 0.25), tt.randn_like(x), tt.randint(2, 5, x.shape), drawn

    run = runner(export(function, tt.ones(20_000)).model_proto)
    found = [(x.double().mean().item(), x.double().var().item()) for x in run(tt.ones(20_000))]
    expected = [(1, 1 / 3), (0, 1), (3, 2 / 3), (2 / 3, 2 / 9)]
    assert found == [pytest.approx(pair, abs=0.07) for pair in expected]
