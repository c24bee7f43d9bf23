"""The suite for plugin authors passes on the cpu, and catches planted faults."""

import pytest

from tinytensor.devices.cpu import CpuBackend
from tinytensor.testing import backend


@pytest.mark.kernel
@pytest.mark.parametrize("family", sorted({name.split()[0] for name in backend.names()}))
def test_the_cpu_passes(family):
    names = [name for name in backend.names() if name.split()[0] == family]
    assert names
    for name in names:
        backend.check("cpu", name)


def ignoring_strides(real):
    def scan(name, out, input, dim):
        real(name, out.as_strided(out.shape, out.contiguous().stride(), 0), input, dim)

    return scan


def unstable(real):
    def sort(values, indices, input, dim, descending):
        real(values, indices, input.flip(dim), dim, descending)
        indices.copy_(input.size(dim) - 1 - indices)

    return sort


@pytest.mark.parametrize(
    ("method", "fault", "name"),
    [
        ("scan", ignoring_strides, "scan sum float32"),
        ("sort", unstable, "sort ascending int32"),
        ("check_indices", lambda real: lambda *args: None, "bad_index check"),
        ("random", lambda real: lambda name, out, *rest: out.fill_(2.5), "random uniform"),
    ],
)
def test_a_planted_fault_is_caught(monkeypatch, method, fault, name):
    monkeypatch.setattr(CpuBackend, method, staticmethod(fault(getattr(CpuBackend, method))))
    with pytest.raises(AssertionError):
        backend.check("cpu", name)
