"""Checkpoints pass between tinytensor and PyTorch, in both directions."""

import collections
import io
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch

import tinytensor
from tests.harness import assert_same
from tinytensor._cext.dtypes import BY_NAME
from tinytensor.serialization import _zip

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage", "ignore:Detected pickle protocol")

every_way = pytest.mark.parametrize(
    ("writer", "reader"),
    [(tinytensor, torch), (torch, tinytensor), (tinytensor, tinytensor)],
    ids=["to torch", "from torch", "own"],
)
both_formats = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


class Labelled(tinytensor.Tensor):
    pass


def carried(value, writer=tinytensor, reader=tinytensor, zipped=True, protocol=2, **options):
    file = io.BytesIO()
    writer.save(value, file, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
    file.seek(0)
    return reader.load(file, **options)


@every_way
@both_formats
def test_every_dtype_and_shape_arrives(writer, reader, zipped):
    shapes = [(2, 3), (), (0, 2), (700,)]
    sent = [
        (writer.rand(shape) * 100).to(getattr(writer, name)) for name in BY_NAME for shape in shapes
    ]
    for old, new in zip(sent, carried(sent, writer, reader, zipped), strict=True):
        assert (str(new.dtype), new.shape, new.tolist()) == (
            str(old.dtype),
            old.shape,
            old.tolist(),
        )


@every_way
@both_formats
def test_views_stay_views_of_one_storage(writer, reader, zipped):
    base = writer.arange(6.0).view(2, 3)
    whole, column, wide = carried([base, base[:, 1], base[1].expand(4, 3)], writer, reader, zipped)
    column.zero_()
    assert whole.tolist() == [[0, 0, 2], [3, 0, 5]]
    assert (wide.stride(), wide.storage_offset(), wide[3].tolist()) == ((0, 1), 3, [3, 0, 5])


@pytest.mark.parametrize("reader", [tinytensor, torch])
def test_one_storage_may_be_seen_as_several_dtypes(reader):
    bits = tinytensor.ones(9, dtype=tinytensor.uint8)
    short, narrow = carried([bits[:8].view(tinytensor.int16), bits], reader=reader)
    narrow[0] = 2
    assert short.tolist() == [258, 257, 257, 257]


@every_way
@both_formats
def test_parameters_attributes_and_small_values_arrive(writer, reader, zipped):
    def values(lib):
        plain = [1.5, -(2**70), None, "é", b"\xff", {1, (2, 3)}, 2j, bytearray(b"a"), True]
        own = [lib.Size([2]), lib.float16, lib.device("cuda:1"), lib.device("cpu")]
        return [*plain, *own, collections.Counter("aab"), collections.OrderedDict(b=1)]

    noted, weight = writer.ones(2, requires_grad=True), writer.nn.Parameter(writer.ones(2), False)
    noted.note = weight.note = "kept"
    sent = [values(writer), noted, weight, weight, writer.ones(2, 3, device="meta").t()]
    small, noted, weight, same, meta = carried(sent, writer, reader, zipped)
    assert small == values(reader)
    assert list(map(type, small)) == list(map(type, values(reader)))
    assert (type(noted), noted.note, noted.requires_grad) == (reader.Tensor, "kept", True)
    assert (type(weight), weight.note, weight.requires_grad) == (reader.nn.Parameter, "kept", False)
    assert same is weight
    assert (meta.is_meta, meta.stride()) == (True, (1, 3))


def test_tensors_get_hook_tables_of_their_own_in_pytorch():
    sent = [tinytensor.ones(1, requires_grad=True) for _ in range(2)]
    first, second = carried(sent, reader=torch)
    first.register_hook(lambda grad: grad * 2)
    (first + second).backward()
    assert (first.grad.item(), second.grad.item()) == (2, 1)


@every_way
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_whole_model_computes_the_same(writer, reader, protocol):
    nn = writer.nn
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Flatten(), nn.Linear(8, 3))
    model.extras = [nn.functional.relu, nn.functional.gelu, writer.tanh, writer.ones(2).max(0)]
    model.rare = [writer.fft.rfft, writer.linalg.inv, writer.special.entr]
    model.long = [str(number) for number in range(20000)] + [nn.ReLU]  # spans several frames
    twin = carried(model, writer, reader, protocol=protocol, weights_only=False)
    assert type(twin[3]) is reader.nn.Linear
    assert twin.rare == [reader.fft.rfft, reader.linalg.inv, reader.special.entr]
    assert twin.long[-1] is reader.nn.ReLU
    outputs = [
        module.extras[2](module.extras[1](module(lib.arange(32.0).view(2, 1, 4, 4)))).tolist()[0]
        for lib, module in [(writer, model), (reader, twin)]
    ]
    assert outputs[0] == pytest.approx(outputs[1], abs=1e-5)
    assert twin.extras[3].values.item() == 1


@every_way
def test_a_generator_goes_on_where_it_was(writer, reader):
    generator = writer.Generator().manual_seed(3)
    twin = carried(generator, writer, reader, weights_only=False)
    assert reader.rand(3, generator=twin).tolist() == writer.rand(3, generator=generator).tolist()


@every_way
def test_storages_arrive(writer, reader):
    tensor = writer.arange(3, dtype=writer.int16)
    storage, tensor = carried([tensor.storage(), tensor], writer, reader)
    storage[1] = 7
    assert (storage.dtype, tensor.tolist()) == (reader.int16, [0, 7, 2])
    assert carried(writer.UntypedStorage([1, 2]), writer, reader).tolist() == [1, 2]


@both_formats
def test_lazy_conjugates_and_negatives_are_resolved(zipped):
    values = torch.tensor([1 + 2j, 3 - 1j])
    sent = [values.conj(), values.clone().conj().imag, values]
    assert_same(carried(sent, torch, zipped=zipped), [t.clone() for t in sent])


def test_a_subclass_keeps_its_class_once_it_is_allowed():
    sent = tinytensor.ones(2).as_subclass(Labelled)
    with tinytensor.serialization.safe_globals([Labelled]):
        assert type(carried(sent)) is Labelled


@pytest.mark.parametrize("protocol", [3, 4, 5])
@both_formats
def test_newer_protocols_load_as_weights(protocol, zipped):
    sent = {"w": tinytensor.ones(2), "s": {1}, "f": frozenset([2]), "b": bytearray(b"ab")}
    loaded = carried(sent, protocol=protocol, zipped=zipped)
    assert loaded.pop("w").tolist() == sent.pop("w").tolist()
    assert loaded == sent


@pytest.mark.parametrize("threshold", [0, 300])
def test_zip64_fields_are_read_by_all(monkeypatch, threshold, tmp_path):
    monkeypatch.setattr(_zip, "NEEDS_ZIP64", threshold)
    tinytensor.save([tinytensor.arange(100), tinytensor.ones(2)], tmp_path / "wide.pt")
    assert zipfile.ZipFile(tmp_path / "wide.pt").testzip() is None
    for reader in (tinytensor, torch):
        for mmap in (False, True):
            first, second = reader.load(tmp_path / "wide.pt", mmap=mmap)
            assert (first.tolist(), second.tolist()) == (list(range(100)), [1, 1])
            assert first.data_ptr() % 64 == 0


def test_a_plain_pickle_from_pytorch_finds_its_functions():
    data = pickle.dumps(torch.arange(3), 2).replace(b"ctorch.", b"ctinytensor.")
    assert pickle.loads(data).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["zip", "legacy", "model"])
def test_files_from_the_first_release_open(name):
    path = Path(__file__).parent / "released" / f"{name}.pt"
    loaded = tinytensor.load(path, weights_only=name != "model")
    state = loaded.state_dict() if name == "model" else loaded["model"]
    assert {key: value.tolist() for key, value in state.items()} == {
        "0.weight": [[0, 1, 2], [3, 4, 5]],
        "0.bias": [1, 1],
    }


def test_nothing_imports_torch():
    program = (
        "import io, sys, tinytensor as t; f = io.BytesIO(); t.save(t.nn.Linear(1, 1), f);"
        "assert b'tinytensor' not in f.getvalue(); f.seek(0); t.load(f, weights_only=False);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
