"""What `importlib.metadata` says of `torch` while the alias is on. Nothing is on disk."""

from __future__ import annotations

from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

import tinytensor
from tinytensor.compat.version import TORCH_VERSION


class Record(Distribution):
    def read_text(self, filename: str) -> str | None:
        if filename != "METADATA":
            return None
        return f"Metadata-Version: 2.1\nName: torch\nVersion: {TORCH_VERSION}\n"

    def locate_file(self, path: Any) -> Any:
        return Path(tinytensor.__file__).parents[1] / path
