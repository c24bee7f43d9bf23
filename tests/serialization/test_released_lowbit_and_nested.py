"""Low-bit and nested tensors that a release wrote open whole. The files never change."""

import pickle
from pathlib import Path

import pytest

import tinytensor as tt
from tinytensor.contrib.lowbit import quantize_weights

STEM = Path(__file__).parent / "released" / "lowbit-and-nested"
DTYPES = """uint16 uint32 uint64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz
    float8_e8m0fnu"""
ROWS = [[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0]]]
WEIGHT = [[-127.0, 0, 64, 127, 254], [-2.0, 13, 7, 0, 15]]


def make_layers(weight):
    layers = [tt.nn.Linear(5, 2, bias=False) for _ in range(2)]
    for layer, bits in zip(layers, (8, 4), strict=True):
        layer.weight.data = weight
        quantize_weights(layer, bits, 4)
    return layers


def write_release():
    layers = make_layers(tt.tensor(WEIGHT))
    padded = tt.nested.nested_tensor(ROWS).to_padded_tensor(0)
    contents = {
        "dtypes": {name: tt.tensor([1, 32]).to(getattr(tt, name)) for name in DTYPES.split()},
        "nested": [
            *(tt.nested.nested_tensor(ROWS, layout=kind) for kind in (tt.strided, tt.jagged)),
            tt.nested.narrow(padded, 1, 0, tt.tensor([2, 1]), layout=tt.jagged),
        ],
        "layers": layers,
        "states": [layer.state_dict() for layer in layers],
        "outputs": [layer(tt.eye(5)).tolist() for layer in layers],
    }
    with open(STEM.with_suffix(".pickle"), "xb") as file:
        pickle.dump(contents, file, 4)
    with open(STEM.with_suffix(".pt"), "xb") as file:
        tt.save(contents, file)


@pytest.fixture(params=[".pickle", ".pt"])
def contents(request):
    path = STEM.with_suffix(request.param)
    if request.param == ".pickle":
        return pickle.loads(path.read_bytes())
    return tt.load(path, weights_only=False)


def test_dtypes_that_only_store_are_as_they_were(contents):
    found = {name: (x.dtype, x.tolist()) for name, x in contents["dtypes"].items()}
    assert found == {name: (getattr(tt, name), [1, 32]) for name in DTYPES.split()}


def test_nested_tensors_are_as_they_were(contents):
    found = [(x.layout, x.tolist()) for x in contents["nested"]]
    assert found == [(tt.strided, ROWS), (tt.jagged, ROWS), (tt.jagged, ROWS)]


def test_low_bit_layers_and_their_states_compute_as_they_did(contents):
    parts = make_layers(tt.ones(2, 5)), contents["layers"], contents["states"], contents["outputs"]
    for new, old, state, output in zip(*parts, strict=True):
        new.load_state_dict(state)
        for layer in (new, old):
            tt.testing.assert_close(layer(tt.eye(5)), tt.tensor(output))


if __name__ == "__main__":
    write_release()
