"""Why a file cannot be loaded."""

from __future__ import annotations

import pickle


class Unreadable(RuntimeError, pickle.UnpicklingError):
    """PyTorch raises either of these for a bad file, and programs catch either."""


class Truncated(Unreadable, EOFError):
    def __init__(self, detail: str) -> None:
        super().__init__(f"the file is truncated: {detail}")

    def __reduce__(self) -> tuple[type[Unreadable], tuple[str]]:
        return Unreadable, self.args


_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    b"/annex/objects/": "a git-annex pointer; fetch the real file with `git annex get`",
    b"\x93NUMPY": "a NumPy array; read it with numpy.load",
    b"\x89HDF": "an HDF5 file; read it with h5py",
    b"GGUF": "a GGUF model",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"BZh": "compressed with bzip2; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"\x80": "a plain pickle, which save() did not write; read it with pickle.load if you trust it",
}


def foreign(start: bytes) -> Unreadable:
    """Say what a file is instead of a checkpoint, from its first 512 bytes."""
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    known = [kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)]
    if start[4:9] == b"\0\0\0\0{":
        kind = "a safetensors file; read it with safetensors.torch.load_file"
    elif known:
        kind = known[0]
    elif text.startswith(b"<"):
        kind = "an HTML or XML page, which a failed download may have left"
    elif text.startswith((b"{", b"[")):
        kind = "JSON text"
    elif start[257:262] == b"ustar":
        kind = "a tar archive; unpack it, or if PyTorch 0.1 wrote it, save it anew with PyTorch"
    elif not start.strip(b"\0"):
        kind = "filled with zeros at its start, as after an interrupted download"
    else:
        kind = f"of an unknown kind, or corrupt: it starts with {start[:16]!r}"
    return Unreadable(f"the file is not a checkpoint: it is {kind}")
