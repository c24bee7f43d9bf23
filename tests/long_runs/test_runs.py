"""Each of these runs has a process of its own, with nothing loaded and nothing left by others."""

import json
import sys

import pytest

from tests.compat.support import python


def run(*words):
    done = python("-m", "tests.long_runs.training", *words)
    print(done.stdout, done.stderr)
    return json.loads(done.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat(length):
    """The long run meets new shapes throughout. The short one repeats, so that its caches fill."""
    readings = run("memory", *length((180, 12), (10_000, 10_000)))
    cycles, blocks, resident = zip(*readings[4:], strict=True)
    assert not any(cycles)
    assert blocks[-1] - blocks[0] < length(90, 1000)  # less than one for each step
    assert resident[-1] - resident[0] < length(1024, 4096)


def test_four_threads_get_the_results_that_they_get_alone(length):
    together, alone = run("threads", length(10, 300))
    assert together == alone
    assert len(set(alone)) == 4


@pytest.mark.parametrize("disturbance", ["use_in_threads", "use_through_ctrl_c"])
def test_the_lazy_parts_load_whatever_else_happens(disturbance, length):
    assert set(run("first_uses", disturbance, length(2, 30))) == {0}


def test_a_resumed_run_matches_an_unbroken_one(tmp_path, length):
    stops = length([1, 2], [1, 7, 30])
    (unbroken := tmp_path / "unbroken").mkdir()
    parts = [run("resume_each", stop, tmp_path) for stop in stops]
    assert parts[0] != parts[-1] == run("resume_each", stops[-1], unbroken)
    for path in unbroken.iterdir():
        assert path.read_bytes() == (tmp_path / path.name).read_bytes()
