import pytest

from tinytensor._hollow import Hollow
from tinytensor.devices import get_backend
from tinytensor.func._calls import tensors_in

READERS = "copy map matmul reduce arg_reduce scan sort check_indices gather scatter nonzero routine"


@pytest.fixture(autouse=True)
def no_stand_in_reaches_the_back_end(monkeypatch):
    """A kernel that was handed a batched tensor would silently read only its first example."""

    def guarded(name, method):
        def run(*args, **kwargs):
            assert not any(isinstance(x, Hollow) for x in tensors_in(args)), (
                f"{name} got a stand-in"
            )
            return method(*args, **kwargs)

        return run

    backend = get_backend("cpu")
    for name in READERS.split():
        monkeypatch.setitem(vars(backend), name, guarded(name, getattr(backend, name)))
