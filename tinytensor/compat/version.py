"""The version of PyTorch that the alias reports."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

from tinytensor.compat.registry import provide


def _release(version: Any) -> tuple[int, ...] | None:
    """The leading numbers of "2.1.0+cpu", `(2, 1)` or a `packaging` version, less final zeros."""
    text = ".".join(map(str, version)) if isinstance(version, (tuple, list)) else str(version)
    found = re.match(r"v?(\d+(\.\d+)*)", text)
    return tuple(map(int, re.sub(r"(\.0+)+$", "", found[1]).split("."))) if found else None


def _comparison(compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: str, other: Any) -> bool:
        ours, theirs = _release(self), _release(other)
        return compare(ours, theirs) if ours and theirs else compare(str(self), other)

    return method


class TorchVersion(str):
    """A string that compares as a version, so that it is above "2.9"."""

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = str.__hash__


TORCH_VERSION = TorchVersion("2.13.0+tinytensor")

provide("torch_version", TorchVersion=TorchVersion, __version__=TORCH_VERSION)
provide("version", __version__=str(TORCH_VERSION), debug=False, hip=None, rocm=None, xpu=None)
