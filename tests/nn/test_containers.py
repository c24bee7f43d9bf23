from collections import OrderedDict

import pytest

from tests.harness.programs import check_program, check_refused
from tinytensor import nn

EDITS = [
    "c.append(nn.GELU())",
    "c.extend(c[:2])",
    "c.insert(1, nn.GELU())",
    "c.insert(3, nn.GELU())",
    "c[-1] = nn.GELU()",
    "del c[0]",
    "del c[::2]",
    "c = c.pop(1)",
    "c = c[1:]",
    "c = c + c",
    "c += c[:1]",
]


def edited(lib, container, edit):
    names = {"c": container, "nn": lib.nn, "lib": lib}
    exec(edit, names)
    return repr(names["c"]), names["c"].state_dict()


def layers(lib):
    return [lib.nn.ReLU(), lib.nn.Linear(1, 2), lib.nn.Tanh()]


@pytest.mark.parametrize("edit", [*EDITS, "c = 2 * c", "c *= 2"])
def test_sequential(edit):
    check_program(lambda lib: edited(lib, lib.nn.Sequential(*layers(lib)), edit))


@pytest.mark.parametrize("edit", [*EDITS, "c = c[:0]", "c.extend([nn.Sequential(c[1])] * 2)"])
def test_module_list(edit):
    check_program(lambda lib: edited(lib, lib.nn.ModuleList(layers(lib)), edit))


@pytest.mark.parametrize(
    "edit",
    ["c['z'] = c.pop('b')", "del c['a']", "c.clear()", "c.update([('d', nn.ELU())])", "c = c.a"],
)
def test_module_dict(edit):
    def program(lib):
        container = lib.nn.ModuleDict(dict(zip("bac", layers(lib), strict=True)))
        return edited(lib, container, edit), list(container), len(container), "a" in container

    check_program(program)


@pytest.mark.parametrize("edit", ["c += [lib.ones(1), 'x']", "c[-2] = lib.ones(4)", "c = c[1:]"])
def test_parameter_list(edit):
    check_program(lambda lib: edited(lib, lib.nn.ParameterList([lib.rand(2, 3), 5]), edit))


@pytest.mark.parametrize(
    "edit",
    [
        "c['c'] = lib.ones(2)",
        "c.popitem()",
        "c.setdefault('a', 1), c.setdefault('d', c.get('a'))",
        "c = c.copy() | nn.ParameterDict([('z', 1), ('y', 2)])",
        "c = c.fromkeys('yx')",
        "c.clear()",
    ],
)
def test_parameter_dict(edit):
    def program(lib):
        return edited(lib, lib.nn.ParameterDict({"b": lib.rand(2), "a": lib.rand(1, 3)}), edit)

    check_program(program)


def test_a_named_sequential_runs_in_order_and_keeps_names_in_a_slice():
    def program(lib):
        model = lib.nn.Sequential(OrderedDict(zip("abc", layers(lib), strict=True)))
        return model(lib.rand(3, 1)), repr(model[1:]), model.b is model[1]

    check_program(program)


def test_appending_to_a_slice_loses_no_module():
    tail = nn.Sequential(nn.ReLU(), nn.Tanh(), nn.ELU())[1:].append(nn.GELU())
    assert [type(module) for module in tail] == [nn.Tanh, nn.ELU, nn.GELU]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda lib: lib.nn.Sequential(layers(lib)),
        lambda lib: lib.nn.Sequential(*layers(lib))[3],
        lambda lib: lib.nn.Sequential(*layers(lib)) * 0,
        lambda lib: lib.nn.Sequential() + layers(lib),
        lambda lib: lib.nn.ModuleList([3]),
        lambda lib: lib.nn.ModuleList(lib.nn.ReLU()),
        lambda lib: lib.nn.ModuleList(layers(lib))(1),
        lambda lib: lib.nn.ModuleDict([("a", None, None)]),
        lambda lib: lib.nn.ModuleDict()["a"],
        lambda lib: lib.nn.ParameterList(lib.ones(2)),
        lambda lib: lib.nn.ParameterList()[0],
        lambda lib: lib.nn.ParameterDict()["a"],
    ],
)
def test_misuse_raises_pytorchs_error(misuse):
    check_refused(misuse)
