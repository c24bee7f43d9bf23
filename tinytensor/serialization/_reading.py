"""Reads both of PyTorch's formats: the zip file, and the run of pickles that came before 1.6."""

from __future__ import annotations

import io
import mmap
import pickle
import sys
from collections.abc import Callable
from typing import IO, Any

from tinytensor._cext import dtypes
from tinytensor._cext.storage import Mapping, Storage
from tinytensor._storage import blank, duplicate, part
from tinytensor.serialization import _interpreter, _names, _zip
from tinytensor.serialization._errors import Truncated, Unreadable, foreign
from tinytensor.serialization._policy import Survey, WeightsOnly
from tinytensor.storage import CLASSES, TypedStorage

LEGACY_MAGIC, LEGACY_VERSION = 0x1950A86A20F9469CFC6C, 1001
_DTYPES = {kind: dtype for dtype, kind in CLASSES.items()} | {Storage: dtypes.uint8}
_DTYPES_BY_NAME = {kind.__name__: dtype for kind, dtype in _DTYPES.items()}
_DTYPES_BY_NAME["UntypedStorage"] = dtypes.uint8

Placer = Callable[[Storage, str], Storage]


class ZipFormat:
    def __init__(self, file: IO[bytes], length: int, mmap_flags: int | None) -> None:
        self.zip = _zip.Reader(file, length)
        data = self.zip.read("data.pkl")
        self.pickle: IO[bytes] = io.BytesIO(data)
        self.end = len(data)
        order = self.zip.read("byteorder") if "byteorder" in self.zip.records else b"little"
        if order not in (b"little", b"big"):
            raise Unreadable("the file is corrupt: its byte order is neither little nor big")
        self.byteorder = order.decode()
        self.mapped: Storage | None = None
        if mmap_flags is not None:
            self.mapped = Mapping(file.fileno(), length, mmap_flags == mmap.MAP_SHARED).storage()

    def fetch(self, key: str, nbytes: int) -> Storage:
        name = f"data/{key}"
        if self.zip.size(name) != nbytes:
            raise Unreadable(
                f"the file is corrupt: a storage of {nbytes} bytes has {self.zip.size(name)}"
            )
        if self.mapped is not None and self.zip.is_stored(name):
            start = self.zip.offset(name)
            window = part(self.mapped, slice(start, start + nbytes))
            is_usable = start % 16 == 0 and self.byteorder == sys.byteorder
            return window if is_usable else duplicate(window)
        storage = blank(nbytes)
        self.zip.read_into(name, storage._window())
        return storage

    def finish(self) -> None:
        pass


class LegacyFormat:
    """Five pickles: a magic number, a version, facts about the machine, the object, and the keys of
    its storages. Then for each key, the number of items and their bytes.
    """

    byteorder = "little"

    def __init__(self, file: IO[bytes], length: int) -> None:
        self.file, self.length = file, length
        self.plain_pickle()
        if self.plain_pickle() != LEGACY_VERSION:
            raise Unreadable("the file is corrupt: its format version is unknown")
        self.plain_pickle()

        # Only the object's pickle says how large each storage's items are.
        start, survey = file.tell(), Survey()
        _interpreter.run(file, length, survey, "latin1")
        self.end = file.tell() - start
        file.seek(start)
        self.pickle: IO[bytes] = io.BytesIO(file.read(self.end))
        itemsizes: dict[str, int] = {}
        for fields in survey.storages:
            if fields[0] == "storage" and type(fields[1]) is type(fields[2]) is str:
                _names.refuse_missing_kinds(*fields[1].rsplit(".", 1))
                itemsizes.setdefault(fields[2], _DTYPES_BY_NAME[fields[1].split(".")[-1]].itemsize)

        self.places: dict[str, tuple[int, int]] = {}
        keys = self.plain_pickle()
        if type(keys) is not list or not all(type(key) is str and key in itemsizes for key in keys):
            raise Unreadable("the file is corrupt: its list of storages does not match its pickle")
        for key in keys:
            start = file.tell() + 8
            nbytes = int.from_bytes(file.read(8), "little") * itemsizes[key]
            if start + nbytes > length:
                raise Truncated(f"a storage ends at byte {start + nbytes} of {length}")
            self.places[key] = start, nbytes
            file.seek(start + nbytes)
        self.after = file.tell()

    def plain_pickle(self) -> Any:
        policy = WeightsOnly(0, lambda fields: None)
        return _interpreter.run(self.file, self.length, policy, "latin1")

    def fetch(self, key: str, nbytes: int) -> Storage:
        start, present = self.places.get(key, (0, "none"))
        if present != nbytes:
            raise Unreadable(f"the file is corrupt: a storage of {nbytes} bytes has {present}")
        storage = blank(nbytes)
        self.file.seek(start)
        _zip.read_all(self.file, storage._window())
        return storage

    def finish(self) -> None:
        self.file.seek(self.after)  # another checkpoint may follow


def open_format(file: IO[bytes], mmap_flags: int | None = None) -> ZipFormat | LegacyFormat:
    """Tell from the bytes at the file's position what it is."""
    origin, start = file.tell(), file.read(512)
    file.seek(0, io.SEEK_END)
    length = file.tell()
    file.seek(origin)
    if start.startswith(_zip.MAGIC):
        return ZipFormat(file, length, mmap_flags)
    beginnings = [pickle.dumps(LEGACY_MAGIC, protocol) for protocol in range(2, 6)]
    if any(map(start.startswith, beginnings)):
        if mmap_flags is not None:
            raise RuntimeError("load: mmap needs the zip format; load the file and save it anew")
        return LegacyFormat(file, length)
    if any(magic.startswith(start) for magic in (_zip.MAGIC, *beginnings)):
        raise Truncated(f"it has only {len(start)} bytes" if start else "it is empty")
    raise foreign(start)


class Loader:
    """One call of `load`. `place` moves a storage, given the name of the device that it was on."""

    def __init__(self, source: ZipFormat | LegacyFormat, place: Placer) -> None:
        self.source, self.place = source, place
        self.storages: dict[str, Storage] = {}
        self.placing_error: Exception | None = None  # which is no fault of the file's

    def persistent(self, fields: Any) -> Any:
        """The storage that the pickle names by kind, key, device and length."""
        if type(fields) is not tuple or not fields or fields[0] not in ("storage", "module"):
            raise Unreadable("the file is corrupt: it refers to something that is no storage")
        if fields[0] == "module":  # the older format keeps a class's source code beside it
            return fields[1]
        _, kind, key, location, count, *view = fields
        is_sound = isinstance(kind, type) and kind in _DTYPES and type(count) is int
        if not (is_sound and type(key) is type(location) is str and 0 <= count < 2**63):
            raise Unreadable("the file is corrupt: a storage's description is malformed")
        dtype = _DTYPES[kind]
        if key not in self.storages:
            storage = self.source.fetch(key, count * dtype.itemsize)
            if self.source.byteorder != sys.byteorder:
                storage.byteswap(getattr(dtype, "_codes", dtype))
            try:
                self.storages[key] = self.place(storage, location)
            except Exception as error:
                self.placing_error = error
                raise
        storage = self.storages[key]
        if view and view[0] is not None:  # before 0.4, a storage could be a part of another
            _, start, count = view[0]
            if not (type(start) is type(count) is int):
                raise Unreadable("the file is corrupt: a storage's description is malformed")
            storage = part(storage, slice(start, start + count), dtype.itemsize)
        return storage if kind is Storage else TypedStorage(wrap_storage=storage, dtype=dtype)

    def weights(self, encoding: str = "utf-8", errors: str = "strict") -> Any:
        """The object, built by our own interpreter from allowed names alone."""
        policy = WeightsOnly(self.source.end, self.persistent)
        result = _interpreter.run(self.source.pickle, self.source.end, policy, encoding, errors)
        return policy.check_result(result)

    def anything(self, pickle_module: Any, **options: Any) -> Any:
        """The object, built by `pickle`, which runs whatever the file says."""

        def find_class(unpickler: Any, module: str, name: str) -> Any:
            if not _names.is_inside(module, "torch"):
                return pickle_module.Unpickler.find_class(unpickler, module, name)
            if (module, name) not in found:
                found[module, name] = _names.find(module, name)
            return found[module, name]

        found: dict[_names.Name, Any] = {}
        hooks = {"find_class": find_class, "persistent_load": self.persistent}
        unpickler = type("Unpickler", (pickle_module.Unpickler,), hooks)
        return unpickler(self.source.pickle, **{"encoding": "utf-8"} | options).load()
