"""Damaged, foreign and hostile files get a message that names the cause, and run nothing."""

import argparse
import collections
import io
import os
import pickle
import random
import sys
import zipfile

import numpy as np
import pytest
import torch

import tinytensor
from tests.compat.support import python
from tinytensor import serialization


def saved(value, lib=tinytensor, **options):
    lib.save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def loaded(data, **options):
    return tinytensor.load(io.BytesIO(data), **options)


def archive(program, method=zipfile.ZIP_STORED, storage=bytes(8)):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as writer:
        writer.writestr("a/data.pkl", program)
        writer.writestr("a/data/0", storage)
    return file.getvalue()


def written_by(save):
    save(file := io.BytesIO(), np.ones(2))
    return file.getvalue()


class Calls:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


FOREIGN = {
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
    "HTML": b"\xef\xbb\xbf\n<!DOCTYPE html><html>",
    "safetensors": (128).to_bytes(8, "little") + b'{"a":{}}',
    "NumPy array": written_by(np.save),
    "npz": written_by(np.savez),
    "plain pickle": pickle.dumps([1, 2]),
    "JSON": b'{"error": 404}',
    "gzip": b"\x1f\x8b\x08\0",
    "zeros": bytes(999),
    "empty": b"",
    "unknown kind": b"hello",
}


@pytest.mark.parametrize("kind", FOREIGN)
@pytest.mark.parametrize("weights_only", [True, False])
def test_a_foreign_file_is_named(kind, weights_only):
    with pytest.raises(RuntimeError, match=f"load: .*{kind}"):
        loaded(FOREIGN[kind], weights_only=weights_only)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_file_cut_anywhere_is_called_truncated(zipped):
    data = saved({"w": tinytensor.ones(3)}, _use_new_zipfile_serialization=zipped)
    for length in range(len(data)):
        with pytest.raises(EOFError, match="truncated"):
            loaded(data[:length])


def test_a_flipped_bit_in_a_tensor_is_noticed():
    data = bytearray(saved(tinytensor.zeros(9999)))
    data[len(data) // 2] ^= 4
    with pytest.raises(RuntimeError, match="'data/0' fails its checksum"):
        loaded(data)


@pytest.mark.parametrize("zipped", [True, False])
def test_random_damage_gives_only_our_errors(zipped):
    value = {"p": tinytensor.nn.Linear(2, 2).state_dict(keep_vars=True), "s": {(1, b"a")}}
    data, chance = saved(value, _use_new_zipfile_serialization=zipped), random.Random(0)
    for _ in range(1000):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] = chance.randrange(256)
        try:
            loaded(damaged)
        except (RuntimeError, pickle.UnpicklingError) as error:
            assert str(error).startswith("load: ")


@pytest.mark.parametrize(
    "geometry",
    [(0, (3,), (1,)), (1, (2,), (1,)), (0, (2,), (2,)), (1, (2,), (-1,)), (0, (2**70,), (0,))],
)
def test_a_tensor_must_fit_its_storage(geometry):
    rebuild, storage = tinytensor._utils._rebuild_tensor_v2, tinytensor.ones(2).storage()
    with pytest.raises(pickle.UnpicklingError, match="corrupt"):
        loaded(saved(Calls(rebuild, (storage, *geometry, False, None))))


def test_a_storage_must_have_the_bytes_that_it_claims():
    program = zipfile.ZipFile(io.BytesIO(saved(tinytensor.ones(3)))).read("archive/data.pkl")
    with pytest.raises(RuntimeError, match="12 bytes has 8"):
        loaded(archive(program))


def test_code_runs_only_when_asked_for(tmp_path):
    data = saved(Calls(os.mkdir, (str(tmp_path / "made"),)))
    with pytest.raises(pickle.UnpicklingError, match=r"mkdir.*weights_only=False"):
        loaded(data)
    assert serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(data)) == ["posix.mkdir"]
    assert not (tmp_path / "made").exists()
    loaded(data, weights_only=False)
    assert (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "program",
    [
        b"ccollections\nCounter\n}X\x01\0\0\0aK\x01sb.",  # sets an attribute of a class
        b"ctorch._utils\n_rebuild_parameter\n}b.",
        b"ctorch\nTensor\nJ\xff\xff\xff\x7f\x85R.",
        b"c__builtin__\nbytearray\nJ\xff\xff\xff\x7f\x85R.",
        b"c_codecs\nencode\nX\x01\0\0\0aX\x03\0\0\0hex\x86R.",
        b"ctorch\nload\n.",
        b"ctorch\nFloatStorage.from_file\n.",
    ],
)
def test_allowed_names_cannot_be_misused(program):
    with pytest.raises(pickle.UnpicklingError, match="does not let a file"):
        loaded(archive(program))


def test_added_classes_load_for_as_long_as_they_are_allowed():
    value = [argparse.Namespace(rate=1), collections.defaultdict(list, a=[2]), np.arange(2.0)]
    data = saved(value)
    arrays = [np.ndarray, np.dtype, np.dtypes.Float64DType, value[2].__reduce__()[0]]
    with serialization.safe_globals([argparse.Namespace, collections.defaultdict, list, *arrays]):
        assert str(loaded(data)) == str(value)
    with pytest.raises(pickle.UnpicklingError, match=r"argparse\.Namespace"):
        loaded(data)
    serialization.add_safe_globals([tinytensor.nn.Linear])
    assert loaded(saved(torch.nn.Linear(2, 3), torch)).weight.shape == (3, 2)
    serialization.clear_safe_globals()
    assert serialization.get_safe_globals() == []


DOUBLING = b"K\x01\x85" + b"q\0h\0\x86" * 50  # a tuple of two of the last, fifty times
TWINS = [  # integers that all have one hash
    b"\x8a\x0a" + (sys.hash_info.modulus * n).to_bytes(10, "little") for n in range(10**5)
]
LIMITS = {
    "deep list": ("nesting", b"]" * 5000 + b"a" * 4999 + b"."),
    "deep key": ("nesting", b"})" + b"\x85" * 50000 + b"Ns."),
    "doubling": ("expansion", DOUBLING + b"."),
    "doubling key": ("expansion", b"}" + DOUBLING + b"Ns."),
    "doubling argument": ("expansion", b"ctorch\ndevice\n" + DOUBLING + b"\x85R."),
    "copies": (
        "expansion",
        b"cbuiltins\nbytearray\nq\0B\0\0\x01\0" + bytes(65536) + b"\x85q\x01" + b"h\0h\x01R" * 999,
    ),
    "colliding keys": ("expansion", b"}(" + b"N".join(TWINS) + b"Nu."),
    "colliding members": ("expansion", b"\x8f(" + b"".join(TWINS) + b"\x90."),
    "colliding arguments": ("expansion", b"(" + b"".join(TWINS) + b"\x91."),
    "long string": ("truncated", b"\x8d" + b"\xff" * 7 + b"\x0f."),
}


CAPPED = """
import os, resource, sys, tinytensor
load = tinytensor.load
room = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE") + (100 << 20)
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        load(path)
    except RuntimeError as error:
        print(str(error).removeprefix(f"load: {path!r}"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_limits_are_kept_within_100_megabytes_and_20_seconds(tmp_path):
    cases = [(cause, archive(program)) for cause, program in LIMITS.values()]
    cases.append(("expansion", archive(b"N.", zipfile.ZIP_DEFLATED, bytes(120 << 20))))
    cases.append(("expansion", archive(b"\x8f" * 10**7 + b".", zipfile.ZIP_DEFLATED)))  # empty sets
    paths = [tmp_path / f"{number}.pt" for number in range(len(cases))]
    for path, (_, data) in zip(paths, cases, strict=True):
        path.write_bytes(data)
    messages = python("-c", CAPPED, *paths).stdout.splitlines()
    for (cause, _), message in zip(cases, messages, strict=True):
        assert cause in message


def test_ordinary_large_files_are_within_the_limits():
    row = list(range(1000))
    value = [dict.fromkeys(range(50000)), [{0: 1, (): 2} for _ in range(9999)], [row] * 1000]
    assert loaded(saved(value)) == value


def test_cycles_and_far_memo_slots_cost_nothing():
    cycle = loaded(archive(b"]r\xff\xff\xff\xffj\xff\xff\xff\xffa."))
    assert cycle[0] is cycle


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize("kind", ["float4_e2m1fn_x2", "complex32"])
@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_a_dtype_that_we_lack_is_named(kind, weights_only):
    data = saved(torch.empty(2, dtype=getattr(torch, kind)), torch)
    with pytest.raises(NotImplementedError, match=kind):
        loaded(data, weights_only=weights_only)
