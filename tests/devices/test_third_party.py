"""A back end from another package works with no change to the core."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

TRAINING = """
import tinytensor as tt
from tinytensor import nn

def train(device):
    tt.manual_seed(0)
    x = tt.randn(64, 2)
    x, labels = x.to(device), (x.prod(1) > 0).long().to(device)
    model = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2)).to(device)
    optimizer = tt.optim.Adam(model.parameters(), 0.05)
    for _ in range(60):
        loss = nn.functional.nll_loss(model(x).softmax(1).log(), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item()

print(train("tally"), train("cpu"), tt.devices.get_backend("tally").multiplications)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python where pip has installed the example plugin."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(ROOT / "examples" / "plugin", folder / "source")
    paths = [str(folder / "site"), str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]

    def run(*words):
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
        done = subprocess.run(
            [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("-m", "pip", "install", "--no-index", "--no-build-isolation", "--target=site", source)
    return run


def test_it_trains_a_model_as_the_cpu_does(python):
    there, here, multiplications = map(float, python("-c", TRAINING).split())
    assert there == pytest.approx(here, rel=1e-2) and there < 0.1
    assert multiplications == 60 * 5 * 64 * 16 * 2  # two products forward and three backward


def test_it_passes_the_suite_for_plugins(python):
    done, _, total, *_ = python("-m", "tinytensor.testing.backend", "tally").split()
    assert int(done) == int(total) > 500


def test_info_lists_it(python):
    report = python("-m", "tinytensor", "info")
    assert "  tally: ready" in report and "SIMD build" in report and "threads" in report
