import math
import runpy
from pathlib import Path

import pytest


def main_of(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / name))["main"]


def test_the_spiking_classifier_learns_from_timing():
    assert main_of("spiking_classifier.py")(["--steps", "50"]) > 0.8


def test_the_variational_solver_reaches_the_ground_energy():
    found, exact = main_of("variational_eigensolver.py")([])
    assert exact == pytest.approx(1 - 1 / math.sin(math.pi / 18))  # the open critical chain of 4
    assert found == pytest.approx(exact, abs=1e-8)
