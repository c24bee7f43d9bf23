"""Writes a file so that a reader, or a crash, finds either all of the old one or all of the new."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
import warnings
from collections.abc import Iterator
from typing import IO

_BUFFER = 1 << 18
_DESCRIPTORS = ("/dev/fd/", "/dev/stdout", "/dev/stderr", "/proc/")  # names for files that are open


def _warn_in_place(path: str, error: OSError) -> None:
    message = f"save: {path!r} cannot be replaced ({error.strerror}), so it is overwritten in place"
    warnings.warn(message, stacklevel=5)


def _inherit(descriptor: int, old: os.stat_result) -> None:
    """Owner, group and permissions, as far as this user and file system can set them."""
    for owner in (old.st_uid, -1):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, owner, old.st_gid)
    with contextlib.suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _create(temporary: str, mode: int) -> int:
    """Where it can, make a file that has no name yet, so that a killed process leaves nothing."""
    with contextlib.suppress(AttributeError, OSError):
        return os.open(os.path.dirname(temporary), os.O_RDWR | os.O_TMPFILE, mode)
    return os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)


def _give_name(file: IO[bytes], temporary: str) -> None:
    if os.path.exists(temporary):
        return
    try:  # with a `src_dir_fd`, which an absolute path ignores, Python follows the link
        os.link(f"/proc/self/fd/{file.fileno()}", temporary, src_dir_fd=file.fileno())
    except OSError:  # there is no /proc
        with open(temporary, "xb") as named:
            _inherit(named.fileno(), os.fstat(file.fileno()))
            file.seek(0)
            shutil.copyfileobj(file, named)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A new file beside `path`, which takes its place if the block ends without an error."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    target = os.path.realpath(path)  # a symbolic link stays, and its file changes
    folder, name = os.path.split(target)
    if not os.path.isdir(folder) and old is None:
        raise RuntimeError(f"save: the folder {folder!r} does not exist")
    temporary = os.path.join(folder, f".{name[:48]}.{os.urandom(6).hex()}.tmp")

    descriptor = None
    if old is None or (stat.S_ISREG(old.st_mode) and not path.startswith(_DESCRIPTORS)):
        if old is not None:
            os.close(os.open(target, os.O_WRONLY))  # a rename would ignore write protection
        try:
            descriptor = _create(temporary, 0o666 if old is None else 0o600)
        except PermissionError as error:
            if old is None:
                raise PermissionError(error.errno, error.strerror, path) from None
            _warn_in_place(path, error)
    if descriptor is None:  # a pipe or a device has no old contents to lose
        with open(path, "wb", _BUFFER) as file:
            yield file
        return

    try:
        with open(descriptor, "r+b", _BUFFER) as file:
            if old is not None:
                _inherit(descriptor, old)
            yield file
            file.flush()
            _give_name(file, temporary)
        try:
            os.replace(temporary, target)
        except OSError as error:  # as when a container has mounted this one file
            if error.errno not in (errno.EBUSY, errno.EXDEV, errno.EPERM):
                raise
            _warn_in_place(path, error)
            shutil.copyfile(temporary, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
