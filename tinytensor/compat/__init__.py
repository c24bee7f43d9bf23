"""The `torch` alias, and the names that exist only so that PyTorch's libraries import.

Such a name either behaves correctly, as `compile` does by returning the eager model, or raises
when it is used and says what is missing. None is a feature. They are listed one by one, since
programs probe with `hasattr`, and they appear under `tinytensor` as they do under `torch`.
"""

from tinytensor.compat import (  # noqa: F401 (importing them registers their names)
    absent,
    compilers,
    custom_operators,
    futures,
    hardware,
    internals,
    parallelism,
)
from tinytensor.compat.alias import as_torch
from tinytensor.compat.registry import find_module, find_name

__all__ = ["as_torch", "find_module", "find_name"]
