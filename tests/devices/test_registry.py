"""Back ends are found by device name, plugins through their distribution's entry points."""

import sys

import pytest

import tinytensor as tt
from tinytensor import devices

PLUGIN = """
from tinytensor.devices import INTERFACE_VERSION
from tinytensor.devices.reference import ReferenceBackend


class Abacus(ReferenceBackend):
    maps = []

    def __init__(self, device):
        super().__init__(type(device)("abacus", device.index or 0))

    def map(self, name, *args):
        self.maps.append(name)
        super().map(name, *args)


class Future(Abacus):
    interface_version = INTERFACE_VERSION + 1
"""

ENTRY_POINTS = """
[tinytensor.backends]
abacus = abacus_plugin:Abacus
future = abacus_plugin:Future
broken = module_that_is_not_installed:Backend
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A distribution that is installed for one test."""
    (tmp_path / "abacus_plugin.py").write_text(PLUGIN)
    record = tmp_path / "abacus_plugin-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: abacus-plugin\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    for table in ("_backends", "_plugins", "_without_index"):
        monkeypatch.setattr(devices, table, dict(getattr(devices, table)))
    yield
    sys.modules.pop("abacus_plugin", None)


@pytest.mark.parametrize("name", ["cpu", "reference", "meta"])
def test_every_spelling_of_a_built_in_device_is_one_back_end(name):
    backend = devices.get_backend(name)
    assert backend is devices.get_backend(tt.device(name)) is devices.get_backend(f"{name}:0")
    with pytest.raises(RuntimeError, match="only one"):
        devices.get_backend(f"{name}:1")


def test_a_plugin_is_imported_on_first_use_and_runs_forward_and_backward(plugin):
    x = tt.tensor([1.0, 2.0], requires_grad=True)
    assert "abacus_plugin" not in sys.modules
    there = x.to("abacus")
    (there * there).sum().backward()
    assert there.device == tt.device("abacus:0") and x.grad.tolist() == [2, 4]
    assert sys.modules["abacus_plugin"].Abacus.maps.count("mul") == 3


def test_the_devices_of_a_plugin_are_told_apart(plugin):
    first, same, second = (tt.ones(1, device=name) for name in ("abacus", "abacus:0", "abacus:1"))
    assert (first + same + second.to(first.device)).item() == 3
    with pytest.raises(RuntimeError, match="abacus:0 and on abacus:1"):
        first + second


def test_a_plugin_for_another_interface_version_is_refused(plugin):
    ours = devices.INTERFACE_VERSION
    with pytest.raises(RuntimeError, match=f"version {ours + 1}, .* has version {ours}"):
        tt.ones(1, device="future")


def test_a_broken_plugin_reports_its_own_error_and_spares_the_others(plugin):
    with pytest.raises(ModuleNotFoundError, match="module_that_is_not_installed"):
        tt.ones(1, device="broken")
    assert tt.ones(1, device="abacus").item() == 1


def test_an_unknown_device_lists_the_known_ones(plugin):
    with pytest.raises(RuntimeError, match=r"'quantum'.*abacus.*cpu.*meta.*reference"):
        tt.ones(1, device="quantum")
