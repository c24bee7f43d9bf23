"""How many threads the cpu uses, and that they survive forks and Python's own threads."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tinytensor
from tests.harness import threads
from tinytensor._cext.parallel import HAS_OPENMP
from tinytensor.devices.cpu import threads as settings

pytestmark = pytest.mark.skipif(not HAS_OPENMP, reason="built without OpenMP")

REPORT = "import tinytensor; print(tinytensor.get_num_threads())"


def output_of(program, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(
        command, env=inherited | variables, text=True, timeout=120
    ).split()


@pytest.fixture
def machine(monkeypatch):
    """The files of a machine with four cores of two hardware threads each."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    files = {topology.format(cpu): f"{cpu % 4},{cpu % 4 + 4}" for cpu in range(8)}

    def read(*paths):
        return " ".join(files[path] for path in paths).split() if files.keys() >= {*paths} else []

    monkeypatch.setattr(settings, "_read", read)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(8)), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return files


def test_the_count_can_be_set():
    with threads(5):
        assert tinytensor.get_num_threads() == 5


@pytest.mark.parametrize(
    ("count", "error"),
    [(0, RuntimeError), (-1, RuntimeError), (10**6, RuntimeError), (2.0, TypeError)],
)
def test_a_bad_count_changes_nothing(count, error):
    with threads(2):
        with pytest.raises(error):
            tinytensor.set_num_threads(count)
        assert tinytensor.get_num_threads() == 2


def test_omp_num_threads_is_read_at_import():
    assert output_of(REPORT, OMP_NUM_THREADS="7") == ["7"]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="has no affinity")
def test_affinity_is_read_at_import():
    pin = "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}); "
    assert output_of(pin + REPORT) == ["1"]


@pytest.mark.parametrize(
    ("value", "count"), [("3", 3), (" 6,2", 6), ("99999", 1024), ("", 4), ("0", 4), ("many", 4)]
)
def test_omp_num_threads_counts_if_it_makes_sense(machine, monkeypatch, value, count):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert settings._default_count() == count


@pytest.mark.parametrize(("allowed", "count"), [({0, 4}, 1), ({0, 1, 5}, 2), ({*range(8)}, 4)])
def test_two_hardware_threads_count_as_one_core(machine, monkeypatch, allowed, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: allowed)
    assert settings._default_count() == count


@pytest.mark.parametrize(
    ("quota", "count"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "5000 100000"}, 1),
        ({"cpu.max": "max 100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 4),
    ],
)
def test_a_container_quota_limits_the_count(machine, quota, count):
    machine.update({f"/sys/fs/cgroup/{name}": text for name, text in quota.items()})
    assert settings._default_count() == count


FORK = """
import os, signal, tinytensor
tinytensor.set_num_threads(3)
x = tinytensor.ones(1 << 20)
x + x  # starts the threads
if os.fork() == 0:
    signal.alarm(60)
    count = tinytensor.get_num_threads()
    tinytensor.set_num_threads(2)
    print(count, set((x + x).tolist()), flush=True)
    os._exit(0)
print(os.wait()[1], tinytensor.get_num_threads(), set((x + x).tolist()))
"""


def test_a_forked_child_drops_to_one_thread_and_never_hangs():
    assert output_of(FORK) == ["1", "{2.0}", "0", "3", "{2.0}"]


def test_python_threads_may_run_kernels_at_once():
    def count_up(step):
        total = tinytensor.zeros(100_000)
        for _ in range(10):
            total = total + step
        return set(total.tolist())

    with threads(2), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_up, range(8))) == [{10.0 * step} for step in range(8)]
