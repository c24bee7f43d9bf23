import runpy
from pathlib import Path

main = runpy.run_path(str(Path(__file__).parents[2] / "examples/nested_transformer.py"))["main"]


def test_it_learns_to_tell_shuffled_sentences():
    assert main(["--steps", "80"]) > 0.75
