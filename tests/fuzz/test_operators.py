"""A short, seeded run of the fuzzer, and proof that it notices each kind of fault."""

import os
import signal
import sys

import pytest

import tinytensor as tt
from tests.fuzz import extensions, runner, seeds
from tests.harness.limits import SANITIZED
from tinytensor._cext import views

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")

PARTS = 4  # so that workers can share them


# Only a sanitized build sees enough more on each SIMD build to be worth the time.
@pytest.mark.parametrize(
    "part", [pytest.param(n, marks=[pytest.mark.kernel] * SANITIZED) for n in range(PARTS)]
)
def test_spoiled_calls_return_or_raise(part):
    faults, counts = runner.fuzz(list(seeds.targets())[part::PARTS], trials=5)
    assert not faults, "\n".join(faults)
    assert min(counts["returned"], counts["raised"]) > 300


@pytest.mark.parametrize("family", extensions.FAMILIES)
def test_the_calls_of_extensions_are_valid_until_spoiled(family):
    for function, args in extensions.calls_of(family):
        assert function(*args) is not None


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("function", "ending"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGABRT), "SIGABRT"),
        (spin, "no end"),
        (lambda: views.replace_dims(tt.ones(2), 0, 1, (3,), (1,)), "exit status 1"),
    ],
)
def test_a_fault_is_reported_and_the_run_goes_on(function, ending, monkeypatch):
    found = {
        "bad": lambda: [seeds.Seed("bad", function, (), {})],
        "good": lambda: [seeds.Seed("good", lambda: None, (), {})],
    }
    monkeypatch.setattr(runner, "targets", lambda: found)
    monkeypatch.setattr(runner, "SECONDS", 0.2)
    faults, counts = runner.fuzz(list(found), trials=1)
    assert [fault.split(", trial")[0] for fault in faults] == [f"{ending}: bad"]
    assert counts["returned"] == 1
