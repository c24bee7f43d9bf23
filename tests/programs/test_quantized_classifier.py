import runpy
from pathlib import Path

main = runpy.run_path(str(Path(__file__).parents[2] / "examples/quantized_classifier.py"))["main"]


def test_the_integer_models_are_small_and_about_as_good():
    (accuracy, size), eight_bits, _, retrained = main(["--steps", "60"])
    assert accuracy > 0.6
    assert eight_bits[0] > accuracy - 0.02 and eight_bits[1] < 0.4 * size
    assert retrained[0] > accuracy - 0.05
