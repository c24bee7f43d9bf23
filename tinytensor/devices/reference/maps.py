"""What each name that `Backend.map` can be given means."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

MAPS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "add_scaled": lambda a, b, alpha: a + alpha * b,
    "mul": np.multiply,
    "neg": np.negative,
}
