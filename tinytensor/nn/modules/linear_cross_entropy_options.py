"""How `linear_cross_entropy` divides a batch."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

__all__ = ["LinearCrossEntropyOptions"]

_LEAST_LOGITS = 2**22  # in an "auto" chunk: fewer would save little memory, and cost time


@dataclasses.dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """A chunk has `batch_chunk_size` rows. Without that, `chunking_method` decides.

    With "aspect_ratio", a chunk's logits take as much memory as the input, or with "aspect_ratio:n"
    an nth of that. Every `acc_policy` computes in float32 or wider, as `acc_dtype` may ask, and
    backward can always run again.
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: Any = None

    def __post_init__(self) -> None:
        size, method = self.batch_chunk_size, self.chunking_method
        for name, fits in (
            ("batch_chunk_size", size is None or (isinstance(size, int) and size > 0)),
            ("chunking_method", re.fullmatch(r"auto|aspect_ratio(:[1-9]\d*)?", method or "auto")),
            ("acc_policy", self.acc_policy in ("auto", "accurate", "balanced", "compact")),
        ):
            if not fits:
                raise ValueError(
                    f"LinearCrossEntropyOptions: {name} cannot be {getattr(self, name)!r}"
                )

    def _chunk_size(self, batch: int, features: int, classes: int) -> int:
        if self.batch_chunk_size or self.chunking_method is None:
            return self.batch_chunk_size or batch
        logits = batch * features // int(self.chunking_method.partition(":")[2] or 1)
        if self.chunking_method == "auto":
            logits = max(logits, _LEAST_LOGITS)
        return max(logits // max(classes, 1), 1)
