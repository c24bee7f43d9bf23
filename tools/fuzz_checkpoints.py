"""Fuzzes `load` with atheris: `python tools/fuzz_checkpoints.py CORPUS -max_total_time=300`.

CORPUS is a folder, which gets its first files from here. Checksums stop blind changes at the door,
so an input's first byte says whether the rest is a whole file, or goes inside a sound container.
"""

from __future__ import annotations

import collections
import io
import pickle
import sys
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import atheris  # type: ignore

import tinytensor as tt
from tinytensor import _utils

with atheris.instrument_imports(include=["tinytensor.serialization"]):
    from tinytensor import serialization

WHOLE, RECORDS = 0, 1
BORDER = b"<|>"  # between the pickle, the byte order and each storage


def seeds() -> Iterator[bytes]:
    base = tt.arange(6.0).view(2, 3)
    noted: Any = tt.ones(2, dtype=tt.complex64)
    noted.note = "a"
    values = [
        [base, base[:, 1], base.view(tt.int32), tt.ones(2, device="meta"), noted],
        tt.nn.Linear(2, 1).state_dict(keep_vars=True),
        (tt.Size([2]), tt.device("cpu"), tt.strided, tt.int8, base.untyped_storage()),
        {1: {2j}, b"a": collections.Counter("ab"), 2**70: frozenset([bytes(2)]), "": bytearray(2)},
        tt.Generator(),
    ]
    for value in values:
        for protocol in (2, 4):
            for zipped in (False, True):
                serialization.save(value, file := io.BytesIO(), pickle, protocol, zipped)
                yield bytes([WHOLE]) + file.getvalue()
            archive = zipfile.ZipFile(file)
            yield bytes([RECORDS]) + BORDER.join(map(archive.read, archive.namelist()[:-1]))


def as_file(data: bytes) -> io.BytesIO:
    if data[0] % 2 == WHOLE:
        return io.BytesIO(data[1:])
    names = ["data.pkl", "byteorder", *(f"data/{key}" for key in range(8))]
    method = zipfile.ZIP_DEFLATED if data[0] > 250 else zipfile.ZIP_STORED
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, record in zip(names, data[1:].split(BORDER), strict=False):
            archive.writestr(f"a/{name}", record)
    return io.BytesIO(file.getvalue())


def read_every_tensor(value: Any, depth: int = 3) -> None:
    if isinstance(value, tt.Tensor) and tt.Tensor.numel(value) and not value.is_meta:
        sizes = zip(value.shape, tt.Tensor.stride(value), strict=True)
        last = tt.Tensor.storage_offset(value) + sum((size - 1) * step for size, step in sizes)
        assert (last + 1) * value.dtype.itemsize <= len(tt.Tensor.untyped_storage(value))
        tt.Tensor.item(value[(-1,) * value.ndim])
    elif isinstance(value, (list, tuple, dict)) and depth:
        for item in dict.values(value) if isinstance(value, dict) else value:
            read_every_tensor(item, depth - 1)


def check(data: bytes) -> None:
    """A file gives tensors that lie inside their storage, or one of our own messages."""
    for read in (serialization.get_unsafe_globals_in_checkpoint, serialization.load):
        try:
            result = read(as_file(data or b"\0"))
        except (RuntimeError, pickle.UnpicklingError) as error:
            assert str(error).startswith("load: "), error
        else:
            read_every_tensor(result)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    corpus = Path(sys.argv[1])
    if not corpus.is_file():  # a file is one input to run again
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (corpus / f"seed-{number}").write_bytes(seed)
    warnings.simplefilter("ignore")
    for function in (_utils._rebuild_tensor_v3, _utils._rebuild_from_type_v2, _utils.set_state):
        atheris.instrument_func(function)
    atheris.Setup([*sys.argv[:2], "-timeout=10", "-rss_limit_mb=1024", *sys.argv[2:]], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
