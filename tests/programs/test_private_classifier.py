import runpy
from pathlib import Path

example = runpy.run_path(str(Path(__file__).parents[2] / "examples/private_classifier.py"))


def test_it_learns_digits_and_spends_privacy_as_it_goes():
    assert example["main"](["--steps", "40"]) > 0.7
    assert 0 < example["epsilon"](40) < example["epsilon"](200) < 3
