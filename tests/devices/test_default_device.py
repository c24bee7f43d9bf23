"""`with device(...)` and `set_default_device` choose where factories put their results."""

import threading

import numpy as np
import pytest
import torch

import tinytensor as tt

MAKERS = {
    "zeros": lambda lib, cpu: lib.zeros(2),
    "arange": lambda lib, cpu: lib.arange(3),
    "linspace": lambda lib, cpu: lib.linspace(0, 1, 3),
    "randn": lambda lib, cpu: lib.randn(2),
    "tensor": lambda lib, cpu: lib.tensor([1, 2]),
    "as_tensor": lambda lib, cpu: lib.as_tensor(cpu),
    "asarray": lambda lib, cpu: lib.asarray(np.ones(2)),
    "layer": lambda lib, cpu: lib.nn.Linear(2, 2).weight,
    "named": lambda lib, cpu: lib.zeros(2, device="cpu"),
    "like": lambda lib, cpu: lib.zeros_like(cpu),
    "new": lambda lib, cpu: cpu.new_ones(2),
    "from_numpy": lambda lib, cpu: lib.from_numpy(np.ones(2)),
    "operator": lambda lib, cpu: (cpu[[1, 0]] + 1).cumsum(0),
    "random state": lambda lib, cpu: lib.get_rng_state(),
}


@pytest.mark.parametrize("name", MAKERS)
def test_the_default_applies_where_it_does_in_pytorch(name):
    def device_of(lib):
        cpu = lib.ones(2)
        with lib.device("meta"):
            return MAKERS[name](lib, cpu).device.type

    assert device_of(tt) == device_of(torch)


def test_blocks_nest_and_end_even_after_an_error():
    with pytest.raises(ZeroDivisionError), tt.device("meta"):
        with tt.device("reference"):
            assert tt.get_default_device().type == "reference"
        assert tt.ones(1).is_meta
        raise ZeroDivisionError
    assert tt.ones(1).is_cpu


def test_the_default_belongs_to_one_thread():
    seen = []
    tt.set_default_device("meta")
    try:
        other = threading.Thread(target=lambda: seen.append(tt.ones(1).device.type))
        other.start()
        other.join()
        assert tt.ones(1).is_meta and seen == ["cpu"]
    finally:
        tt.set_default_device(None)
    assert tt.get_default_device() == tt.device("cpu")
