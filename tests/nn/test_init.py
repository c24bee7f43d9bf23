import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused

FILLS = [
    ("uniform_", (5, 7), (-2, 3)),
    ("normal_", (5, 7), (1, 2)),
    ("constant_", (3,), (0.3,)),
    ("ones_", (3,), ()),
    ("zeros_", (3,), ()),
    ("eye_", (3, 5), ()),
    ("dirac_", (6, 2, 3, 4), (2,)),
    ("xavier_uniform_", (4, 3, 2), (2.0,)),
    ("xavier_normal_", (4, 3, 2), ()),
    ("kaiming_uniform_", (4, 3, 2), (0.2, "fan_out")),
    ("kaiming_normal_", (4, 3, 2), (0, "fan_in", "relu")),
    ("trunc_normal_", (9, 7), (0.5, 1.0, -1.0, 1.0)),
    ("trunc_normal_", (9, 7), (0.0, 1.0, 1.0, 2.0)),
    ("orthogonal_", (3, 4, 2), (2.0,)),
    ("orthogonal_", (6, 4), ()),
    ("sparse_", (6, 4), (0.4, 1.0)),
]


@pytest.mark.parametrize(("name", "shape", "arguments"), FILLS)
def test_fill_gives_pytorchs_values_and_uses_as_many_draws(name, shape, arguments):
    def program(lib):
        weight = lib.nn.Parameter(lib.empty(shape))
        assert getattr(lib.nn.init, name)(weight, *arguments) is weight
        return weight, weight.is_leaf, lib.rand(2)

    check_program(program)


def test_gains():
    names = ("linear", "conv_transpose2d", "sigmoid", "tanh", "relu", "leaky_relu", "selu")
    check_program(lambda lib: [lib.nn.init.calculate_gain(name) for name in names])


def test_a_narrow_interval_far_from_the_mean_is_still_filled():
    values = tinytensor.nn.init.trunc_normal_(tinytensor.empty(500), a=6.0, b=7.0)
    assert values.min() >= 6 and values.max() <= 7
    assert values.mean().item() == pytest.approx(6.157, abs=0.03)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda lib: lib.nn.init.xavier_uniform_(lib.empty(3)),
        lambda lib: lib.nn.init.kaiming_normal_(lib.empty(3, 3), mode="fan"),
        lambda lib: lib.nn.init.calculate_gain("gelu"),
        lambda lib: lib.nn.init.calculate_gain("leaky_relu", True),
        lambda lib: lib.nn.init.eye_(lib.empty(3)),
        lambda lib: lib.nn.init.dirac_(lib.empty(3, 2, 3), groups=2),
    ],
)
def test_misuse_raises_pytorchs_error(misuse):
    check_refused(misuse)


def test_the_names_without_an_underscore_warn_and_work():
    with pytest.warns(FutureWarning, match="constant_"):
        assert tinytensor.nn.init.constant(tinytensor.empty(2), 3).tolist() == [3, 3]
