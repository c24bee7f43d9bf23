"""Downloads pretrained weights into the cache folder that PyTorch uses."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import Request, urlopen

from tqdm import tqdm

import tinytensor
from tinytensor._lazy import offer as _offer

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")  # "resnet18-f37072fd.pth" names the start of its SHA-256
_chosen_folder: str | None = None

_offer(globals())


def _get_torch_home() -> str:
    cache = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return os.path.expanduser(os.environ.get("TORCH_HOME", os.path.join(cache, "torch")))


def get_dir() -> str:
    """The cache folder: what `set_dir` chose, or `hub` in `$TORCH_HOME` or `~/.cache/torch`."""
    return _chosen_folder or os.path.join(_get_torch_home(), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    """Choose another cache folder."""
    global _chosen_folder
    _chosen_folder = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Fetch `url`. The file appears only if it is whole and its SHA-256 starts as given."""
    target = Path(dst).expanduser()
    partial = target.with_name(f"{target.name}.{uuid.uuid4().hex}.partial")
    digest = hashlib.sha256()
    try:
        with urlopen(Request(url, headers={"User-Agent": "tinytensor"})) as reply:
            length = reply.headers.get("Content-Length")
            size = int(length) if length else None
            bar = tqdm(total=size, unit="B", unit_scale=True, disable=not progress)
            with bar, partial.open("wb") as file:
                while block := reply.read(1 << 17):
                    file.write(block)
                    digest.update(block)
                    bar.update(len(block))
        if size not in (None, received := partial.stat().st_size):
            raise RuntimeError(f"download: {url} ended after {received} of {size} bytes")
        if not digest.hexdigest().startswith(hash_prefix or ""):
            raise RuntimeError(
                f"download: the SHA-256 of {url} is {digest.hexdigest()}, not {hash_prefix}..."
            )
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """`load` a checkpoint from the cache, after downloading it if it is not there."""
    folder = Path(get_dir(), "checkpoints") if model_dir is None else Path(model_dir)
    path = folder / (file_name or os.path.basename(urlparse(url).path))
    if not path.is_file():
        folder.mkdir(parents=True, exist_ok=True)
        print(f"Downloading {url} to {path}", file=sys.stderr)
        named = HASH_REGEX.search(path.name) if check_hash else None
        download_url_to_file(url, path, named[1] if named else None, progress)
    return tinytensor.load(path, map_location=map_location, weights_only=weights_only)


load_url = load_state_dict_from_url
