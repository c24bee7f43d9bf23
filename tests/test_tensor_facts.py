import operator
import types

import numpy as np
import pytest
import torch

import tinytensor
from tinytensor._cext.dtypes import BY_NAME

FACTS = ["itemsize", "nbytes", "is_cpu", "is_cuda", "is_meta", "is_sparse", "layout"]
QUESTIONS = ["element_size", "nelement", "is_floating_point", "is_complex", "is_signed", "type"]


def outcome(action, lib):
    try:
        return repr(action(lib))
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        return type(error)


def test_the_package_exports_only_names_that_pytorch_has():
    public = {
        name
        for name, value in vars(tinytensor).items()
        if not name.startswith("_") and not isinstance(value, types.ModuleType)
    }
    assert public - set(dir(torch)) - {"explain"} == {"as_torch"}
    assert {name for name in dir(tinytensor.Tensor) if name[0] != "_"} <= set(dir(torch.Tensor))
    assert {"nn", "optim", "utils"} <= set(dir(tinytensor))
    assert not hasattr(tinytensor, "no_such_name")


@pytest.mark.parametrize("name", BY_NAME)
@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_facts_match_pytorch(name, device):
    def facts(lib):
        tensor = lib.ones(2, 3, dtype=getattr(lib, name), device=device)
        return [getattr(tensor, f) for f in FACTS] + [getattr(tensor, q)() for q in QUESTIONS]

    assert repr(facts(tinytensor)) == repr(facts(torch))


@pytest.mark.parametrize("name", [name for name in BY_NAME if name != "float8_e5m2fnuz"])
def test_limits_match_pytorch(name):
    for kind, fields in [("finfo", "bits eps max min tiny resolution"), ("iinfo", "bits max min")]:
        read = operator.attrgetter(*fields.split(), "dtype")

        def limits(lib, kind=kind, read=read):
            return read(getattr(lib, kind)(getattr(lib, name)))

        assert outcome(limits, tinytensor) == outcome(limits, torch)


@pytest.mark.parametrize("convert", [bool, int, float, complex, operator.index])
@pytest.mark.parametrize("data", [0, [[3]], True, -2.5, 2 + 0j, 1j, float("nan"), [1, 2], []])
def test_conversion_to_python_numbers_matches_pytorch(convert, data):
    def action(lib):
        return convert(lib.tensor(data))

    assert outcome(action, tinytensor) == outcome(action, torch)


@pytest.mark.parametrize(
    "action",
    [
        lambda lib: lib.Tensor(),
        lambda lib: (lib.Tensor(2, 3).shape, lib.Tensor(lib.Size([2, 3])).shape),
        lambda lib: (lib.Tensor((2, 3)), lib.Tensor(np.arange(2)), lib.Tensor([[1], [2]])),
        lambda lib: lib.Tensor(lib.ones(2, requires_grad=True)),
        lambda lib: lib.Tensor(2.0),
        lambda lib: (lib.LongTensor([1.5]), lib.BoolTensor([2]), lib.ByteTensor(0)),
        lambda lib: lib.LongTensor(lib.ones(2)),
        lambda lib: [isinstance(lib.ones(1), kind) for kind in (lib.FloatTensor, lib.IntTensor)],
        lambda lib: (lib.arange(2).new([1.5]), lib.ones(1).double().new(2, 3).shape),
        lambda lib: [lib.ones(1).type(t) for t in (lib.int8, lib.IntTensor, "torch.HalfTensor")],
        lambda lib: lib.ones(1).type("float"),
        lambda lib: lib.tensor([lib.tensor(1), lib.tensor([2.5], dtype=lib.float64)]),
        lambda lib: lib.tensor([lib.ones(2)]),
        lambda lib: [lib.ones(1).to(*args) for args in [(int,), ("meta", lib.int8), (None, bool)]],
    ],
)
def test_constructors_match_pytorch(action):
    assert outcome(action, tinytensor) == outcome(action, torch)


def test_data_that_holds_itself_is_refused():
    first, later = [], [[1]]
    first.append(first)
    later.append(later)
    for data in (first, later, [[], [1]]):
        with pytest.raises((TypeError, ValueError), match="tensor"):
            tinytensor.tensor(data)
