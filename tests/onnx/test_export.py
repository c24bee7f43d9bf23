"""The arguments of `export`, its files and its errors."""

import copy
import io
import sys

import onnx
import pytest

import tinytensor as tt
from tests.jit import models
from tests.onnx.support import matches, runner
from tinytensor import nn
from tinytensor.export import Dim
from tinytensor.onnx import OnnxExporterError, TrainingMode, export
from tinytensor.testing import assert_close


def names(values):
    return [value.name for value in values]


def test_paths_files_and_the_program_give_one_model(tmp_path):
    model, x = nn.Linear(3, 2), tt.randn(4, 3)
    program = export(model, (x,), tmp_path / "a.onnx", verify=True)
    export(model, x, file := io.BytesIO(), dynamo=False)
    program.save(str(tmp_path / "b.onnx"))
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {file.getvalue()}
    assert_close(program(x)[0], model(x))
    assert "Gemm" in repr(program)


def test_weights_can_lie_in_a_second_file(tmp_path):
    model, x = nn.Linear(30, 20), tt.randn(4, 30)
    export(model, x).save(tmp_path / "m.onnx", external_data=True)
    assert (tmp_path / "m.onnx").stat().st_size < 2400 <= (tmp_path / "m.onnx.data").stat().st_size
    matches(str(tmp_path / "m.onnx"), model, (x,))


def test_nested_arguments_keywords_and_constants():
    def function(pair, power, *, table, unused=None):
        return {"sum": pair[0] ** power + table["a"], "same": (pair[1], pair[1], None)}

    x, n = tt.ones(2), Dim("n")
    program = export(
        function,
        ((x, x), 2),
        kwargs={"unused": None, "table": {"a": x}},
        dynamic_shapes={"pair": ({0: n}, {0: 2 * n - 2}), "table": {"a": [n]}},
        output_names=["sum"],
    )
    graph = program.model_proto.graph
    assert names(graph.input) == ["pair_0", "pair_1", "table_0"]
    assert names(graph.output) == ["sum", "output_1", "output_2"]
    found = program((tt.full((3,), 3.0), tt.ones(4)), 2, table={"a": tt.ones(3)})
    assert [each.tolist() for each in found] == [[10] * 3, [1] * 4, [1] * 4]
    older = export(function, ((x, x), 2, {"table": {"a": x}}), dynamo=False).model_proto
    assert names(older.graph.input) == names(graph.input)


def test_parameters_can_be_inputs():
    model, x = nn.Linear(3, 2), tt.randn(4, 3)
    bare = export(model, x, export_params=False).model_proto
    assert names(bare.graph.input) == ["input", "weight", "bias"] and not bare.graph.initializer
    assert_close(runner(bare)(x, model.weight, model.bias)[0], model(x))
    both = export(model, x, keep_initializers_as_inputs=True, input_names=["x", "w"]).model_proto
    assert names(both.graph.input) == ["x", "w", "bias"]
    matches(both, model, (x,))
    lstm, inputs = models.build("lstm")
    unfolded = export(lstm, inputs(2, 3), do_constant_folding=False).model_proto
    assert set(lstm.state_dict()) <= set(names(unfolded.graph.initializer))
    matches(unfolded, lstm, (inputs(2, 3),))


@pytest.mark.parametrize("mode", TrainingMode)
def test_the_mode_is_chosen_and_the_model_is_left_as_it_was(mode):
    model, inputs = models.build("resnet")
    model.train().fc.eval()
    x, twin, random = inputs(3, 0), copy.deepcopy(model), tt.get_rng_state()
    proto = export(model, x, training=mode).model_proto
    assert model.training and not model.fc.training and random.equal(tt.get_rng_state())
    assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=0)
    matches(proto, twin.train(mode is not TrainingMode.EVAL), (x,))


def test_state_and_values_that_onnx_cannot_follow_warn():
    class Counter(nn.Module):
        def forward(self, x):
            assert tt.onnx.is_in_onnx_export() and tt.jit.is_tracing()
            return x * self.count.add_(1)

    counter = Counter()
    counter.register_buffer("count", tt.ones(()))
    with pytest.warns(tt.jit.TracerWarning, match="writes to"):
        assert export(counter, tt.ones(1))(tt.ones(1))[0].item() == 2
    with pytest.warns(tt.jit.TracerWarning, match="values reach Python"):
        export(lambda x: x if x.sum() > 0 else -x, tt.ones(1))
    assert not tt.onnx.is_in_onnx_export()


def test_each_operator_without_a_mapping_is_named_and_the_old_file_stays(tmp_path):
    def function(x):
        x.digamma()  # nothing needs this one
        return tt.linalg.svdvals(x).sum() + x.lgamma()

    (path := tmp_path / "model.onnx").write_bytes(b"old")
    with pytest.raises(
        OnnxExporterError, match=r"(?s)'linalg_svdvals' at test_export.*'lgamma'"
    ) as e:
        export(function, tt.rand(2, 2), path)
    assert "digamma" not in str(e.value)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def written_through_strides(x):
    y = x + 1
    y.as_strided((1,), (1,)).zero_()
    return y


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (written_through_strides, {}, OnnxExporterError, "'as_strided'"),
        (lambda x: x.long().bincount(), {}, OnnxExporterError, "'bincount'.*reads"),
        (tt.autocast("cpu")(lambda x: x @ x), {}, OnnxExporterError, "autocast"),
        (lambda x: x.long() & 1, {"opset_version": 17}, OnnxExporterError, "opset_version=18"),
        (lambda x: "text", {}, OnnxExporterError, "one is a str"),
        (tt.sin, {"opset_version": 7}, ValueError, "from 11"),
        (tt.sin, {"output_names": ["a", "b"]}, OnnxExporterError, "2 output names"),
        (tt.sin, {"input_names": ["a"], "output_names": ["a"]}, ValueError, "differ"),
        (tt.sin, {"input_names": "x"}, TypeError, "list of strings"),
        (tt.sin, {"dynamic_axes": {"input": [1]}}, ValueError, "no axis 1"),
        (tt.sin, {"dynamic_shapes": {"y": None}}, ValueError, "'y'"),
        (tt.sin, {"dynamic_shapes": [[Dim("n", min=5)]]}, ValueError, "outside"),
        (tt.sin, {"custom_opsets": {"mine": 1}}, NotImplementedError, "custom_opsets"),
    ],
)
def test_refusals(function, options, error, message):
    with pytest.raises(error, match=message):
        export(function, tt.ones(2), **options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, onnx.__name__, None)
    with pytest.raises(ModuleNotFoundError, match=r"\.\[onnx\]"):
        export(tt.sin, tt.ones(1))


def test_axes_with_one_label_may_differ():
    def function(source, target):
        return source.sum() / len(source) + target.view(len(target), 1)

    axes = {"source": {0: "length"}, "target": {0: "length"}}
    model = export(function, (tt.ones(3), tt.ones(3)), dynamic_axes=axes).model_proto
    assert [x.type.tensor_type.shape.dim[0].dim_param for x in model.graph.input] == ["length"] * 2
    matches(model, function, (tt.randn(2), tt.randn(5)))


def test_one_divided_by_a_size_stays_an_integer():
    def function(x):
        return x.roll(1, 0) + 1 // len(x) * 7

    model = export(function, tt.ones(3), dynamic_shapes=[{0: Dim.DYNAMIC(max=9)}]).model_proto
    matches(model, function, (tt.randn(1),), (tt.randn(5),))


def test_the_program_takes_arguments_as_the_model_does():
    x, y = tt.ones(2), tt.zeros(2)
    program = export(lambda d, k: (d["a"] - d["b"]) * k, ({"a": x, "b": y}, 3))
    assert program(k=3, d={"b": y, "a": x})[0].tolist() == program(x, y)[0].tolist() == [3, 3]
    with pytest.raises(ValueError, match="fixed at 3"):
        program({"a": x, "b": y}, 4)


def test_dynamic_shapes_reach_starred_arguments_and_pass_over_unused_ones():
    def function(*parts, mask=None, **others):
        return sum(parts) + others["last"]

    x, y, rows = tt.ones(2), tt.ones(5), {0: Dim("rows")}
    shapes = {"parts": (rows, rows), "mask": None, "others": {"last": rows}}
    program = export(function, (x, x), kwargs={"last": x}, dynamic_shapes=shapes)
    assert_close(program(y, y, last=y), [y * 3])
    for wrong, error in [({0: 7}, ValueError), (Dim("rows"), TypeError)]:
        with pytest.raises(error, match="export: 'input'"):
            export(nn.ReLU(), x, dynamic_shapes=[wrong])


def test_verifying_changes_neither_the_model_nor_the_examples():
    model, x = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(3)), tt.randn(4, 3)
    before = copy.deepcopy((model.state_dict(), x))
    export(model, x, training=TrainingMode.TRAINING, verify=True)
    assert_close((model.state_dict(), x), before)


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_export_warns_of_each_custom_symbolic_that_it_would_have_used(monkeypatch):
    class Double(tt.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        symbolic = staticmethod(lambda g, x: g.op("custom::Double", x))

    monkeypatch.setattr(tt.onnx._symbolics, "_opsets", {})
    halve, x = tt.library.custom_op("exported::halve", lambda x: x / 2, mutates_args=()), tt.ones(2)
    for name in ("::relu", "exported::halve"):
        tt.onnx.register_custom_op_symbolic(name, None, 14)
    for function, name in [(nn.ReLU(), "aten::relu"), (halve, "halve"), (Double.apply, "Double")]:
        with pytest.warns(UserWarning, match=f"{name}.* not used"):
            assert_close(export(function, x)(x), [function(x)])
    export(nn.Tanh(), x), export(nn.ReLU(), x, opset_version=13)
    tt.onnx.unregister_custom_op_symbolic("aten::relu", 14)
    export(nn.ReLU(), x)
