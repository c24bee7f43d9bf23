import runpy
from pathlib import Path

main = runpy.run_path(str(Path(__file__).parents[2] / "examples/lowbit_language_model.py"))["main"]


def test_the_quantized_models_are_small_and_as_good():
    results = main(["--steps", "60"])
    size, perplexity = results[32]
    assert perplexity < 30  # a guess among the 256 bytes would give 256
    assert results[8][0] < 0.3 * size and results[8][1] < 1.01 * perplexity
    assert results[4][0] < 0.2 * size and results[4][1] < 1.05 * perplexity
