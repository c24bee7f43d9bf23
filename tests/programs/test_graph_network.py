"""examples/graph_network.py."""

import re
import runpy
from pathlib import Path


def test_the_graph_lifts_the_accuracy(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "graph_network.py"))
    example["main"](["--nodes", "2000", "--epochs", "30"])
    with_graph, without = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert with_graph > 90 and without < 60
