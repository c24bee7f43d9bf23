"""The container of a checkpoint: a zip file whose records are uncompressed and aligned.

    archive/data.pkl    the pickle, in which each storage is only a key
    archive/data/KEY    the bytes of that storage
    archive/byteorder, archive/version

`zipfile` reads the directory. The records are written and read here, straight from and to tensors.
"""

from __future__ import annotations

import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from tinytensor._cext.checksum import crc32
from tinytensor.serialization._errors import Truncated, Unreadable

MAGIC = b"PK\x03\x04"
ALIGNMENT = 64
CHUNK = 1 << 20  # stays in the L2 cache between the copy and the checksum
WIDE = 0xFFFFFFFF  # a field with this value is in the zip64 extension instead
NEEDS_ZIP64 = WIDE

# All records together may be this much larger than the file. It matters only if it was re-zipped.
EXPANSION, EXPANSION_ALLOWANCE = 100, 64 << 20
PICKLE_EXPANSION, PICKLE_ALLOWANCE = 20, 1 << 20  # less, as each of its bytes can make an object

_LOCAL = struct.Struct("<4s5H3I2H")
_CENTRAL = struct.Struct("<4s6H3I5H2I")
_FLAGS = 0x808  # names are UTF-8; the checksum follows the data, so that a pipe can take the file
_VERSION, _DATE = 45, 0x21  # 1980-01-01: equal objects give equal files


def _chunks(data: memoryview) -> Iterator[memoryview]:
    return (data[start : start + CHUNK] for start in range(0, len(data), CHUNK))


def write_all(file: Any, data: bytes | memoryview) -> None:
    """An unbuffered file may take only a part in one call."""
    while (count := file.write(data)) is not None and count < len(data):
        if count == 0:
            raise OSError("save: the file takes no more bytes")
        data = data[count:]


def read_all(file: IO[bytes], into: memoryview) -> None:
    while into:
        if hasattr(file, "readinto"):
            count = file.readinto(into)
        else:
            count = len(data := file.read(len(into)))
            into[:count] = data
        if not count:
            raise Truncated(f"{len(into)} more bytes were expected")
        into = into[count:]


def _zip64_field(*values: int) -> bytes:
    return struct.pack(f"<2H{len(values)}Q", 1, 8 * len(values), *values) if values else b""


class Writer:
    """Adds records to a file, which need not be seekable."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.position = file, 0
        self.directory: list[bytes] = []

    def emit(self, data: bytes | memoryview) -> None:
        write_all(self.file, data)
        self.position += len(data)

    def add(self, name: str, data: bytes | memoryview) -> None:
        path, start, size = f"archive/{name}".encode(), self.position, len(data)
        is_large, is_far = size >= NEEDS_ZIP64, start >= NEEDS_ZIP64
        extra = _zip64_field(*[size, size] * is_large, *[start] * is_far)
        padding = -(start + _LOCAL.size + len(path) + len(extra) + 4) % ALIGNMENT
        padded = extra + struct.pack("<2sH", b"FB", padding) + b"Z" * padding
        common = _VERSION, _FLAGS, zipfile.ZIP_STORED, 0, _DATE
        self.emit(_LOCAL.pack(MAGIC, *common, 0, 0, 0, len(path), len(padded)) + path + padded)
        crc = 0
        for chunk in _chunks(memoryview(data)):
            crc = crc32(chunk, crc)
            self.emit(chunk)
        self.emit(struct.pack("<4sI2Q" if extra else "<4s3I", b"PK\x07\x08", crc, size, size))
        sizes = [WIDE if is_large else size] * 2
        place = len(path), len(extra), 0, 0, 0, 0, WIDE if is_far else start
        entry = _CENTRAL.pack(b"PK\x01\x02", _VERSION, *common, crc, *sizes, *place)
        self.directory.append(entry + path + extra)

    def finish(self) -> None:
        directory, count, start = b"".join(self.directory), len(self.directory), self.position
        wide = count, count, len(directory), start
        narrow = map(min, wide, (0xFFFF, 0xFFFF, WIDE, WIDE))
        self.emit(
            directory
            + struct.pack("<4sQ2H2I4Q", b"PK\x06\x06", 44, _VERSION, _VERSION, 0, 0, *wide)
            + struct.pack("<4sIQI", b"PK\x06\x07", 0, start + len(directory), 1)
            + struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, *narrow, 0)
        )


class Reader:
    """The records of a zip file that is `length` bytes long, by their names inside its folder."""

    def __init__(self, file: IO[bytes], length: int) -> None:
        self.file, self.length = file, length
        try:
            self.zip = zipfile.ZipFile(file)
        except zipfile.BadZipFile as error:
            if "not a zip file" in str(error):
                raise Truncated(
                    "it starts as a checkpoint, but has no directory at its end"
                ) from None
            raise Unreadable(f"the file's directory is corrupt: {error}") from None
        entries = self.zip.infolist()
        self.records = {entry.filename.partition("/")[2]: entry for entry in entries}
        if "constants.pkl" in self.records:
            raise Unreadable("the file is a TorchScript program; save the model's state_dict()")
        if "data.pkl" not in self.records:
            is_numpy = entries and entries[0].filename.endswith(".npy")
            kind = "NumPy's .npz; read it with numpy.load" if is_numpy else "a zip with no data.pkl"
            raise Unreadable(f"the file is not a checkpoint: it is {kind}")
        total = sum(entry.file_size for entry in entries)
        if total > EXPANSION_ALLOWANCE + EXPANSION * length:
            raise Unreadable(
                f"the file is corrupt, or passes the limit on expansion: its {length} bytes claim "
                f"to hold {total}"
            )
        if self.size("data.pkl") > PICKLE_ALLOWANCE + PICKLE_EXPANSION * length:
            raise Unreadable(
                "the file is corrupt, or its pickle passes the limit on expansion; if you trust "
                "the file, zip it anew without compression"
            )

    def size(self, name: str) -> int:
        if name not in self.records:
            raise Unreadable(f"the file is corrupt: it has no record {name[:80]!r}")
        return self.records[name].file_size

    def is_stored(self, name: str) -> bool:
        return self.records[name].compress_type == zipfile.ZIP_STORED

    def offset(self, name: str) -> int:
        """Where the bytes of an uncompressed record start."""
        entry, header = self.records[name], b""
        if 0 <= entry.header_offset <= self.length - _LOCAL.size:
            self.file.seek(entry.header_offset)
            header = self.file.read(_LOCAL.size)
        if not header.startswith(MAGIC):
            raise Unreadable(f"the file is corrupt: record {name!r} is not where it is listed")
        start = entry.header_offset + _LOCAL.size + sum(_LOCAL.unpack(header)[-2:])
        if start + entry.file_size > self.length:
            raise Unreadable(f"the file is corrupt: record {name!r} runs past its end")
        return start

    def read_into(self, name: str, into: memoryview) -> None:
        """Fill `into`, which has the record's size."""
        entry, crc = self.records[name], 0
        if not self.is_stored(name):
            return self.inflate(entry, into)
        self.file.seek(self.offset(name))
        for chunk in _chunks(into):
            read_all(self.file, chunk)
            crc = crc32(chunk, crc)
        if entry.CRC not in (crc, 0):  # PyTorch can be told to leave checksums out
            raise Unreadable(f"the file is corrupt: record {name!r} fails its checksum")

    def inflate(self, entry: zipfile.ZipInfo, into: memoryview) -> None:
        if entry.compress_type != zipfile.ZIP_DEFLATED:
            raise Unreadable(f"record {entry.filename!r} is corrupt, or not packed by deflate")
        try:
            with self.zip.open(entry) as stream:
                for chunk in _chunks(into):
                    read_all(stream, chunk)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise Unreadable(f"the file is corrupt: {error}") from None

    def read(self, name: str) -> bytearray:
        data = bytearray(self.size(name))
        self.read_into(name, memoryview(data))
        return data
