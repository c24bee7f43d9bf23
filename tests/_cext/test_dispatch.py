"""The call path: how arguments are bound, and what is checked before a write."""

import enum
import inspect

import numpy as np
import pytest

import tinytensor as tt
from tinytensor._cext.dispatch import Operator


def declared(source):
    """An operator, not published, whose body returns its arguments."""
    names = {}
    exec(f"from __future__ import annotations\ndef probe({source}): return locals()", names)
    return Operator("probe", names["probe"])


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        ("int", np.int8(3), 3),
        ("int", tt.tensor(3), 3),
        ("float", np.float32(0.5), 0.5),
        ("float", tt.tensor(0.5), 0.5),
        ("Number", np.complex64(1j), 1j),
        ("Operand", np.bool_(True), True),
        ("bool", 1, True),
        ("bool", np.bool_(False), False),
        ("Ints", 2, (2,)),
        ("Ints", [np.int64(2), tt.tensor(3)], (2, 3)),
        ("Ints", tt.Size([2]), (2,)),
        ("DType", float, tt.float64),
        ("int | None", None, None),
    ],
)
def test_arguments_arrive_in_one_normal_form(annotation, given, expected):
    probe = declared(f"value: {annotation}")
    for value in (probe(given)["value"], probe(value=given)["value"]):
        assert value == expected and type(value) is type(expected)


@pytest.mark.parametrize(
    ("annotation", "refused"),
    [
        ("Tensor", [1, [1.0], np.ones(1)]),
        ("Operand", [[1.0], np.ones(1)]),
        ("int", [1.0, True, tt.tensor(1.0), tt.tensor([1, 2])]),
        ("float", [1j, tt.ones(2), tt.ones((), requires_grad=True)]),
        ("bool", [0.5, tt.float32]),
        ("Ints", [1.0, True, (1, 2.0), [None]]),
        ("Sequence[Tensor]", [tt.ones(2), [tt.ones(2), None]]),
        ("DType", [np.float32, str]),
    ],
)
def test_an_argument_of_the_wrong_type_is_refused_by_name(annotation, refused):
    for given in (None, "text", *refused):
        with pytest.raises(TypeError, match="probe: 'value' must be"):
            declared(f"value: {annotation}")(given)


def test_defaults_keywords_and_loose_sizes():
    x = tt.ones(1)
    probe = declared("input: Tensor, dim: Ints = 1, *, keepdim: bool = False")
    assert probe(x) == probe(x, 1) == {"input": x, "dim": (1,), "keepdim": False}
    assert probe(x, 2, 3)["dim"] == probe(axis=[2, 3], input=x)["dim"] == (2, 3)
    assert probe.bind(x, keepdims=True)["keepdim"] is True
    assert declared("first, *rest, flag=0")(1, 2, 3, flag=4) == dict(first=1, rest=(2, 3), flag=4)
    assert list(inspect.signature(probe).parameters) == ["input", "dim", "keepdim"]


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {}, "needs the argument 'input'"),
        ((), {"dim": 0}, "needs the argument 'input'"),
        ((1, 2, 3), {}, "takes 2 positional arguments, got 3"),
        ((1,), {"bogus": 0}, "has no argument 'bogus'"),
        ((1, 2), {"dim": 0}, "got argument 'dim' twice"),
        ((1,), {"dim": 0, "axis": 0}, "got argument 'dim' twice"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(args, kwargs, message):
    with pytest.raises(TypeError, match=f"probe: {message}"):
        declared("input, dim=None, *, flag=False")(*args, **kwargs)


def test_a_symbol_leaves_unknown_operands_to_python():
    class Other:
        def __radd__(self, tensor):
            return "reflected"

    assert tt.ones(1) + Other() == "reflected"
    with pytest.raises(TypeError, match="unsupported operand"):
        tt.ones(1) * None


def test_out_is_written_cast_counted_and_returned():
    out, options = tt.zeros(2, 2, dtype=tt.float64), {}
    options["out"] = column = out[:, 0]
    assert tt.add(tt.ones(2), 1, **options) is column and options == {"out": column}
    assert out.tolist() == [[2, 0], [2, 0]] and out._version == 1
    assert tt.add(tt.ones(1), 1, out=None).item() == 2


def test_out_is_resized_with_a_warning_unless_it_was_empty(recwarn):
    assert tt.neg(tt.ones(3), out=tt.empty(0)).tolist() == [-1] * 3 and not recwarn
    with pytest.warns(UserWarning, match="resized"):
        assert tt.neg(tt.ones(3), out=tt.empty(1)).tolist() == [-1] * 3


def test_a_factory_takes_its_dtype_and_device_from_out():
    out = tt.empty(0, dtype=tt.int16, device="reference")
    assert tt.ones(1, 2, 1, out=out) is out and out.tolist() == [[[1], [1]]]


def test_several_outs_come_back_by_name():
    values, indices = tt.empty(0), tt.empty(0, dtype=tt.int64)
    result = tt.sort(tt.tensor([2.0, 1.0]), out=(values, indices))
    assert result.values is values and result.indices.tolist() == [1, 0]


REFUSED_WRITES = {
    "wider category": (RuntimeError, lambda x: x.add_(0.5)),
    "true division": (RuntimeError, lambda x: x.div_(2)),
    "larger shape": (RuntimeError, lambda x: x.add_(tt.ones(3, 2, dtype=x.dtype))),
    "higher rank": (RuntimeError, lambda x: x.add_(x[None])),
    "no broadcast": (RuntimeError, lambda x: x.copy_(tt.ones(3))),
    "other device": (RuntimeError, lambda x: x.add_(x.to("reference"))),
    "expanded target": (RuntimeError, lambda x: x.expand(3, 2).add_(1)),
    "in place with out": (TypeError, lambda x: x.add_(1, out=x)),
    "out of a lower category": (RuntimeError, lambda x: tt.exp(x, out=x)),
    "out of another dtype": (RuntimeError, lambda x: tt.cat([tt.ones(2)], out=x)),
    "out elsewhere": (RuntimeError, lambda x: tt.neg(x.to("reference"), out=x)),
    "expanded out": (RuntimeError, lambda x: tt.neg(x, out=x[:1].expand(2))),
    "too many outs": (TypeError, lambda x: tt.neg(x, out=(x, x))),
    "too few outs": (TypeError, lambda x: tt.sort(-x, out=x)),
    "no outs": (TypeError, lambda x: tt.neg(x, out=())),
    "out that is no tensor": (TypeError, lambda x: tt.sort(-x, out=(x, None))),
    "second out unfit": (RuntimeError, lambda x: tt.sort(-x, out=(x, tt.empty(2)))),
    "second out cannot grow": (
        RuntimeError,
        lambda x: tt.sort(-x, out=(x, tt.from_numpy(np.zeros(0, np.int64)))),
    ),
}


@pytest.mark.parametrize("case", REFUSED_WRITES)
def test_a_refused_write_changes_nothing(case):
    error, write = REFUSED_WRITES[case]
    x = tt.tensor([1, 2])
    with pytest.raises(error):
        write(x)
    assert x.tolist() == [1, 2] and x._version == 0


def test_devices_do_not_mix_except_for_a_cpu_scalar():
    there = tt.ones(2, device="reference")
    assert (tt.tensor(2.0) * there).device == there.device
    for mixed in (lambda: there + tt.ones(2), lambda: tt.cat([there, tt.ones(2)])):
        with pytest.raises(RuntimeError, match="one device"):
            mixed()


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (lambda v: v, lambda v: v.T),
        (lambda v: v[1:], lambda v: v[:-1]),
        (lambda v: v[:, 1:], lambda v: v[:, :-1]),
        (lambda v: v, lambda v: v[0]),
        (lambda v: v, lambda v: v),
    ],
)
@pytest.mark.parametrize("size", [4, 70])
def test_a_write_acts_as_if_it_had_read_everything_first(written, read, size):
    start = np.arange(size * size, dtype=np.float32).reshape(size, size)
    for write, values in [
        (lambda to, source: to.add_(source), written(start) + read(start)),
        (lambda to, source: tt.sub(source, to, out=to), read(start) - written(start)),
        (lambda to, source: to.copy_(source), read(start)),
    ]:
        array, expected = start.copy(), start.copy()
        write(written(tt.from_numpy(array)), read(tt.from_numpy(array)))  # two storages, one memory
        written(expected)[...] = values
        np.testing.assert_array_equal(array, expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.mul_(2),
        lambda x: x.zero_(),
        lambda x: x.data[1:].uniform_(),
        lambda x: x.__setitem__([0], 1),
        lambda x: tt.exp(x, out=x),
    ],
)
def test_read_only_memory_is_never_written(write):
    array = np.arange(3.0)
    array.setflags(write=False)
    with pytest.raises(RuntimeError, match="read-only"):
        write(tt.from_numpy(array))
    assert array.tolist() == [0, 1, 2]


def test_an_operator_held_by_a_class_binds_only_to_tensors():
    class Settings:
        activation = tt.tanh

    class Custom(tt.Tensor):
        squash = tt.Tensor.tanh

    x = tt.zeros(2)
    assert Settings().activation(x).tolist() == x.as_subclass(Custom).squash().tolist() == [0, 0]


def test_a_member_of_a_string_enumeration_serves_as_its_value():
    mode = enum.Enum("Mode", {"NEAREST": "nearest"}, type=str).NEAREST
    image, grid = tt.arange(4.0).view(1, 1, 2, 2), tt.ones(1, 1, 1, 2)
    assert tt.nn.functional.grid_sample(image, grid, mode, align_corners=True).item() == 3
