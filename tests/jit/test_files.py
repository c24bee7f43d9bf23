"""A saved trace opens without the model's code, in this release and every later one."""

import collections
import io
from pathlib import Path

import pytest

import tinytensor as tt
from tests.jit import models
from tinytensor import jit, nn
from tinytensor.testing import assert_close

RELEASED = sorted((Path(__file__).parent / "released").iterdir())


def reopened(traced, change=None):
    file = io.BytesIO()
    traced.save(file)
    if change is not None:
        content = tt.load(io.BytesIO(file.getvalue()))
        change(content)
        tt.save(content, file := io.BytesIO(), pickle_protocol=3)
    return jit.load(io.BytesIO(file.getvalue()))


class Sampler(nn.Module):
    """Has every kind of argument, step and container that the format holds. Do not change it."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 3), nn.Linear(3, 3, bias=False)
        self.first.weight.data, self.first.bias.data = tt.arange(9.0).view(3, 3) / 9, tt.ones(3)
        self.second.weight = self.first.weight
        self.register_buffer("shift", tt.arange(3.0), persistent=False)

    def forward(self, x, more):
        assert len(x) < 9
        y = self.second(self.first(x).relu_()).T[..., None, : len(x) - 1].to(float)
        y[0] = tt.tensor([2.0], dtype=tt.float64, device=x.device)
        with tt.no_grad():
            z = tt.fft.fft(more["z"][0].data + self.shift) * 1j
        with tt.autocast("cpu"):
            product = x @ x.T
        low, high = z.real.clone(memory_format=tt.contiguous_format).split([1, 2])
        return collections.OrderedDict(y=y.max(0), parts=[low, high, None, product])


def sampler_inputs(rows):
    return tt.arange(rows * 3.0).view(rows, 3), {"z": (tt.ones(3),)}


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.name)
def test_what_each_release_saved_opens_whole(path):
    loaded = jit.load(path, _extra_files=(extras := {"note": ""}))
    result = loaded(*sampler_inputs(4))
    assert_close(result, Sampler()(*sampler_inputs(4)))
    assert result["y"].indices.dtype is tt.int64 and extras == {"note": b"kept"}
    assert loaded.first.weight is loaded.second.weight and "shift" not in loaded.state_dict()
    assert_close(loaded.first(tt.eye(3)), Sampler().first(tt.eye(3)))
    with pytest.raises(RuntimeError, match="< 9"):
        loaded(*sampler_inputs(9))


@pytest.mark.parametrize("name", ["resnet", "lstm", "gpt", "encoder"])
def test_a_loaded_model_gives_the_same_results_and_gradients(name):
    model, inputs = models.build(name)
    traced, x = jit.trace(model, inputs(2, 3)), inputs(3, 4)
    loaded = reopened(traced)
    assert loaded.code == traced.code and not loaded.training
    found = [tt.autograd.grad(each(x).sum(), each.parameters()) for each in (loaded, model)]
    assert_close(*found)


def test_a_function_loads_as_a_module_and_map_location_moves_it(tmp_path):
    offset = tt.ones(2)
    traced = jit.trace(lambda x: x + offset + tt.ones(2, device=x.device), offset)
    jit.save(traced, tmp_path / "f.pt")
    assert jit.load(tmp_path / "f.pt")(tt.ones(2)).tolist() == [3, 3]
    assert jit.load(tmp_path / "f.pt", "meta")(tt.ones(2, device="meta")).is_meta


def test_what_a_file_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "model.pt").write_bytes(b"old")
    with pytest.raises(RuntimeError, match="a function"):
        jit.trace(lambda x: x.apply_(lambda value: value), tt.ones(1)).save(path)
    with pytest.raises(NotImplementedError, match="trace the model"):
        jit.save(jit.script(nn.ReLU()), path)
    assert path.read_bytes() == b"old"


def test_other_files_are_refused(tmp_path):
    def first_step(**changes):
        return lambda content: content["graphs"]["forward"]["steps"][0].update(changes)

    traced = jit.trace(nn.Linear(1, 1), tt.ones(1))
    for change, message in [
        (lambda content: content.update(version=99), "upgrade"),
        (lambda content: content.pop("format"), "not a trace"),
        (lambda content: content["modules"][0]["parameters"].clear(), "corrupt"),
        (first_step(target="torch.load"), "not an allowed operator"),
        (first_step(target="torch.from_file"), "not an allowed operator"),
        (first_step(args=("tuple", ("value", "linear"))), "corrupt"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            reopened(traced, change)
