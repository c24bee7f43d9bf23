"""Compiles one instance of a kernel for one architecture, and keeps the result on disk."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import tempfile
from pathlib import Path

from tinytensor_cuda import runtime

KERNELS = Path(__file__).with_name("kernels")
OPTIONS = ("--std=c++17", "--device-as-default-execution-space")
_CHECKSUM = hashlib.sha256().digest_size


@functools.cache
def read_source(file: str) -> tuple[str, dict[str, str]]:
    """A file's text, and that of every header it needs."""
    text = (KERNELS / file).read_text(encoding="utf-8")
    headers: dict[str, str] = {}
    for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        header, further = read_source(name)
        headers |= {name: header, **further}
    return text, headers


def cache_folder() -> Path:
    if chosen := os.environ.get("TINYTENSOR_CUDA_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tinytensor")


def _target(capability: int) -> str:
    """For a GPU that is newer than NVRTC, PTX, which the driver then translates."""
    known = runtime.compiler_architectures()
    older = [number for number in known if number <= capability]
    if not older:
        raise RuntimeError(
            f"cuda: this NVRTC needs compute capability {min(known) / 10} or more, and the GPU has "
            f'{capability / 10}; the extra "cuda12" reaches further back than "cuda"'
        )
    return f"sm_{capability}" if capability in known else f"compute_{max(older)}"


def _read_entry(path: Path) -> bytes | None:
    """None if it is missing or damaged."""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_CHECKSUM:]).digest() == stored[:_CHECKSUM]:
            return stored[_CHECKSUM:]
    return None


def _write_entry(path: Path, entry: bytes) -> None:
    """Other processes see all of it or none. With no cache to write to, the program goes on."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(entry).digest() + entry)
        os.replace(file.name, path)


def build(file: str, expression: str, capability: int) -> tuple[bytes, str]:
    """The code and the linker name of a kernel such as "arange<float, double>"."""
    source, headers = read_source(file)
    options = (*OPTIONS, f"--gpu-architecture={_target(capability)}")
    recipe = repr((source, headers, expression, options, runtime.compiler_version()))
    path = cache_folder() / f"{hashlib.sha256(recipe.encode()).hexdigest()[:40]}.kernel"
    entry = _read_entry(path)
    if entry is None:
        code, (name,) = runtime.compile_source(source, headers, [expression], options)
        entry = name.encode() + b"\n" + code
        _write_entry(path, entry)
    linker_name, _, code = entry.partition(b"\n")
    return code, linker_name.decode()
