"""`save` and `load`, in PyTorch's own file format. See docs/checkpoints.md."""

from __future__ import annotations

import contextlib
import io
import mmap as _mmap
import os
import pickle
import struct
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any

from tinytensor._lazy import offer as _offer
from tinytensor.serialization import (
    _errors,
    _interpreter,
    _locations,
    _policy,
    _reading,
    _replacing,
    _writing,
    _zip,
)
from tinytensor.serialization._locations import (
    default_restore_location,
    location_tag,
    register_package,
)
from tinytensor.serialization._names import _get_layout  # noqa: F401 (files name it)

__all__ = [
    "SourceChangeWarning", "add_safe_globals", "clear_safe_globals", "default_restore_location",
    "get_default_mmap_options", "get_safe_globals", "get_unsafe_globals_in_checkpoint", "load",
    "location_tag", "register_package", "safe_globals", "save", "set_default_mmap_options",
]  # fmt: skip

DEFAULT_PROTOCOL = 2
FileLike = str | os.PathLike[str] | IO[bytes]

_PATHS = (str, bytes, os.PathLike)
_mmap_flags = _mmap.MAP_PRIVATE

# What a corrupt file makes the allowed constructors, or `zipfile`, raise.
_SYMPTOMS = (
    ArithmeticError, AttributeError, LookupError, TypeError, ValueError, EOFError, struct.error,
)  # fmt: skip


class SourceChangeWarning(Warning):
    """Programs filter this. It is never given, as `load` does not compare source code."""


def _host_bytes(record: _writing.Record) -> memoryview:
    return record.storage.cpu()._window()


def _write_zip(
    file: IO[bytes], data: bytes, records: list[_writing.Record], with_order: bool
) -> None:
    archive = _zip.Writer(file)
    archive.add("data.pkl", data)
    if with_order:
        archive.add("byteorder", sys.byteorder.encode())
    for record in records:
        archive.add(f"data/{record.key}", _host_bytes(record))
    archive.add("version", b"3\n")
    archive.finish()


def _write_legacy(file: IO[bytes], data: bytes, records: list[_writing.Record]) -> None:
    if sys.byteorder != "little":
        raise NotImplementedError("save: a big-endian machine writes only the zip format")
    version, sizes = _reading.LEGACY_VERSION, {"short": 2, "int": 4, "long": 4}
    machine = {"protocol_version": version, "little_endian": True, "type_sizes": sizes}
    header = [pickle.dumps(value, 2) for value in (_reading.LEGACY_MAGIC, version, machine)]
    keys = pickle.dumps([record.key for record in records], 2)
    _zip.write_all(file, b"".join([*header, data, keys]))
    for record in records:
        _zip.write_all(file, record.length.to_bytes(8, "little"))
        _zip.write_all(file, _host_bytes(record))


def save(
    obj: object,
    f: FileLike,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
    _disable_byteorder_record: bool = False,
) -> None:
    """Write anything that can be pickled to a path or a binary file, in a form that PyTorch reads.

    A file at the path is replaced only once the new one is whole.
    """
    if not isinstance(f, _PATHS) and not hasattr(f, "write"):
        raise AttributeError(f"save: expected a path or a file, got {type(f).__name__}")
    if pickle_protocol in (0, 1):
        raise ValueError(f"save: 'pickle_protocol' must be 2 or more, got {pickle_protocol}")
    flattener = _writing.Flattener(not _use_new_zipfile_serialization, location_tag)
    data = flattener.dumps(obj, pickle_module, pickle_protocol)
    records = list(flattener.records.values())
    with (
        _replacing.replacing(os.fsdecode(f))
        if isinstance(f, _PATHS)
        else contextlib.nullcontext(f) as file
    ):
        if _use_new_zipfile_serialization:
            _write_zip(file, data, records, not _disable_byteorder_record)
        else:
            _write_legacy(file, data, records)
        if hasattr(file, "flush"):
            file.flush()


@contextlib.contextmanager
def _opened(f: FileLike, mode: str = "rb") -> Iterator[IO[bytes]]:
    if not isinstance(f, _PATHS) and not hasattr(f, "read"):
        raise AttributeError(f"load: expected a path or a file, got {type(f).__name__}")
    if isinstance(f, io.TextIOBase):
        raise TypeError("load: the file is open as text; open it with mode 'rb'")
    with open(f, mode) if isinstance(f, _PATHS) else contextlib.nullcontext(f) as file:
        can_seek = file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")
        try:
            yield file if can_seek else io.BytesIO(file.read())
        except _errors.Unreadable as error:
            name = f"{os.fsdecode(f)!r}: " if isinstance(f, _PATHS) else ""
            error.args = (f"load: {name}{error}",)
            raise


@contextlib.contextmanager
def _blaming_the_file(loader: _reading.Loader | None = None) -> Iterator[None]:
    try:
        yield
    except (*_SYMPTOMS, RuntimeError, pickle.UnpicklingError) as error:
        if loader is not None and loader.placing_error is not None:
            raise loader.placing_error from None
        if isinstance(error, _errors.Unreadable) or str(error).startswith(
            ("load:", "out of memory")
        ):
            raise
        raise _errors.Unreadable(f"the file is corrupt: {error!s:.300}") from error


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")


def load(
    f: FileLike,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save`, or PyTorch's, wrote.

    By default the file may hold only tensors, plain containers and what `add_safe_globals` allows.
    With `weights_only=False` it can run any code. `map_location` is a device, a dict from device
    names to others, or a function of a cpu storage and its device's name. `mmap` reads each tensor
    only when it is used.
    """
    if _is_set("TORCH_FORCE_WEIGHTS_ONLY_LOAD"):
        weights_only = True
    elif weights_only is None:
        weights_only = pickle_module is None and not _is_set("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    if weights_only and pickle_module is not None:
        raise RuntimeError("load: weights_only=True cannot use a 'pickle_module'")
    if weights_only and (unknown := pickle_load_args.keys() - {"encoding", "errors"}):
        raise TypeError(f"load: weights_only=True has no argument {min(unknown)!r}")
    if mmap and not isinstance(f, _PATHS):
        raise ValueError(f"load: mmap needs a path, got {type(f).__name__}")
    place = _locations.placer(map_location)
    with _opened(f, "r+b" if mmap and _mmap_flags == _mmap.MAP_SHARED else "rb") as file:
        with _blaming_the_file():
            source = _reading.open_format(file, _mmap_flags if mmap else None)
        loader = _reading.Loader(source, place)
        if weights_only:
            with _blaming_the_file(loader):
                result = loader.weights(**pickle_load_args)
        else:
            result = loader.anything(pickle_module or pickle, **pickle_load_args)
        source.finish()
    return result


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load` use these classes and functions. An item may be (object, its name in files)."""
    _policy.added += [entry for entry in safe_globals if entry not in _policy.added]


def get_safe_globals() -> list[Any]:
    """What `add_safe_globals` has allowed."""
    return list(_policy.added)


def clear_safe_globals() -> None:
    """Undo every `add_safe_globals`."""
    _policy.added.clear()


class safe_globals(contextlib.ContextDecorator):
    """`add_safe_globals` for the length of a block."""

    def __init__(self, safe_globals: Iterable[Any]) -> None:
        self.safe_globals = list(safe_globals)

    def __enter__(self) -> None:
        _policy.added += self.safe_globals

    def __exit__(self, *exception: object) -> None:
        for entry in self.safe_globals:
            if entry in _policy.added:
                _policy.added.remove(entry)


def get_unsafe_globals_in_checkpoint(f: FileLike) -> list[str]:
    """The names in a file that `load` would refuse by default. Nothing in the file runs."""
    survey = _policy.Survey()
    with _opened(f) as file, _blaming_the_file():
        source = _reading.open_format(file)
        _interpreter.run(source.pickle, source.end, survey, "latin1")
    return sorted(name for name in survey.names if not _policy.is_allowed(name))


def get_default_mmap_options() -> int:
    """`mmap.MAP_PRIVATE`, or `mmap.MAP_SHARED` if writes to mapped tensors reach their file."""
    return _mmap_flags


class set_default_mmap_options:
    """Choose what `get_default_mmap_options` gives: for good, or for the length of a block."""

    def __init__(self, flags: int) -> None:
        global _mmap_flags
        if flags not in (_mmap.MAP_PRIVATE, _mmap.MAP_SHARED):
            raise ValueError(f"set_default_mmap_options: {flags} is not MAP_PRIVATE or MAP_SHARED")
        self.before, _mmap_flags = _mmap_flags, flags

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_default_mmap_options(self.before)


_offer(globals())
