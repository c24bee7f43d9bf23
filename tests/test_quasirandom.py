"""Sobol's sequence, beside PyTorch's."""

import pytest
import torch

import tinytensor
from tests.harness import assert_same

SobolEngine = tinytensor.quasirandom.SobolEngine


@pytest.mark.parametrize("options", [{}, {"scramble": True, "seed": 7}, {"scramble": True}])
def test_the_points_are_those_of_pytorch(options):
    def points(lib):
        lib.manual_seed(1)
        engine = lib.quasirandom.SobolEngine(70, **options)
        drawn = [engine.draw(5), engine.draw(), engine.fast_forward(1000).draw(37)]
        return lib.cat([*drawn, engine.reset().draw_base2(3)])

    assert_same(points(tinytensor), points(torch))


def test_draw_fills_out_and_takes_a_dtype():
    out = tinytensor.empty(0)
    assert SobolEngine(2).draw(3, out=out) is out
    assert out.tolist() == [[0, 0], [0.5, 0.5], [0.75, 0.25]]
    assert SobolEngine(2).draw(0, dtype=tinytensor.float64).dtype is tinytensor.float64


def test_a_bad_count_raises_and_skips_no_point():
    engine = SobolEngine(2).fast_forward(3)
    with pytest.raises(ValueError, match="power of 2"):
        engine.draw_base2(1)
    with pytest.raises(RuntimeError, match="points left"):
        engine.fast_forward(2**30)
    assert engine.draw().tolist() == [[0.25, 0.75]]
    with pytest.raises(ValueError, match="dimension"):
        SobolEngine(0)
