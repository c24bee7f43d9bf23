"""The example's two files are as good as the model that it trains."""

import runpy
from pathlib import Path


def test_the_tagger_works_as_a_trace_and_in_onnxruntime(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "export_tagger.py"))
    shares = example["main"](tmp_path, steps=150)
    assert len(shares) == 3 and min(shares.values()) > 0.8
