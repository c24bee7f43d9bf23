"""Embeddings whose table has a byte for each element, and a scale and zero point for each row.

Only the rows that are looked up become floats.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.utils import (
    _check_shape,
    _quantize_weight,
    _Saving,
    _weight_observer,
)
from tinytensor.nn import functional as F
from tinytensor.operators.quantized._quantized import Quantized
from tinytensor.operators.quantized.codes import Channels

__all__ = ["Embedding", "EmbeddingBag", "EmbeddingPackedParams"]


class EmbeddingPackedParams(_Saving):
    """Holds an embedding's table."""

    _keys = ("dtype", "_packed_weight")

    def __init__(
        self, num_embeddings: int, embedding_dim: int, dtype: Any = tinytensor.quint8
    ) -> None:
        super().__init__()
        if dtype is not tinytensor.quint8:
            raise NotImplementedError(f"Embedding: the table must be quint8, got {dtype}")
        codes = tinytensor.zeros(num_embeddings, embedding_dim, dtype=tinytensor.uint8)
        ones = tinytensor.ones(num_embeddings, dtype=tinytensor.float32)
        self.dtype, self._table = dtype, Quantized._of(codes, Channels(ones, ones * 0, 0))

    def set_weight(self, weight: Any) -> None:
        """Replace the table."""
        _check_shape(weight, self._table.shape)
        if weight.dtype is not self.dtype or getattr(weight._grid, "axis", None) != 0:
            raise RuntimeError("Embedding: the table must be quint8, with a scale for each row")
        self._table = weight.detach().contiguous().clone()

    def _entries(self) -> tuple[Any, ...]:
        return self.dtype, self._table.detach()

    def _restore(self, *entries: Any) -> None:
        self.set_weight(entries[1])

    def _move(self, move: Callable[[Any], Any]) -> None:
        self._table = move(self._table)


class Embedding(_Saving):
    """Looks ids up in a quint8 table, and gives float32 rows."""

    _copied = ("num_embeddings", "embedding_dim", "max_norm", "norm_type")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        dtype: Any = tinytensor.quint8,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim, self.dtype = num_embeddings, embedding_dim, dtype
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        self._packed_params = EmbeddingPackedParams(num_embeddings, embedding_dim, dtype)
        if _weight is not None:
            self.set_weight(_weight)

    def set_weight(self, w: Tensor) -> None:
        """Replace the table with one that is quantized per channel along axis 0."""
        self._packed_params.set_weight(w)

    def weight(self) -> Tensor:
        """A copy of the table."""
        return self._packed_params._table.clone()

    def _rows(self, ids: Tensor) -> Tensor:
        table: Any = self._packed_params._table
        scales, zero_points = (each.index_select(0, ids) for each in table._grid[:2])
        rows = Channels(scales, zero_points, 0).decode(table._codes.index_select(0, ids))
        return rows if self.max_norm is None else rows.renorm(self.norm_type, 0, self.max_norm)

    def forward(self, indices: Tensor) -> Tensor:
        return self._rows(indices.reshape(-1)).view(*indices.shape, self.embedding_dim)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float layer whose qconfig is `float_qparams_weight_only_qconfig`."""
        observer = _weight_observer(mod, "float_qparams_weight_only_qconfig")
        if observer.qscheme is not tinytensor.per_channel_affine_float_qparams:
            raise AssertionError(
                f"{cls.__name__}: set the layer's qconfig to float_qparams_weight_only_qconfig, or "
                "to None to leave it in floating point"
            )
        layer = cls(**{name: getattr(mod, name) for name in cls._copied}, dtype=observer.dtype)
        layer.set_weight(_quantize_weight(mod.weight, observer))
        layer.padding_idx = mod.padding_idx
        return layer

    def __repr__(self) -> str:
        settings = self._settings("num_embeddings", "embedding_dim", "dtype")
        return f"{self._get_name()}({settings}, qscheme={self._packed_params._table.qscheme()})"


class EmbeddingBag(Embedding):
    """The sum, mean or maximum of each bag of rows of a quint8 table."""

    _copied: Any = (*Embedding._copied, "mode", "include_last_offset")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "sum",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        dtype: Any = tinytensor.quint8,
    ) -> None:
        super().__init__(
            num_embeddings, embedding_dim, None, max_norm, norm_type, _weight=_weight, dtype=dtype
        )
        self.mode, self.include_last_offset = mode, include_last_offset

    def forward(
        self,
        indices: Tensor,
        offsets: Tensor | None = None,
        per_sample_weights: Tensor | None = None,
        compressed_indices_mapping: Tensor | None = None,
    ) -> Tensor:
        if compressed_indices_mapping is not None:
            raise NotImplementedError("EmbeddingBag: tables with pruned rows are not supported")
        rows, skipped = self._rows(indices.reshape(-1)), None
        places = tinytensor.arange(len(rows), device=rows.device).view(indices.shape)
        if self.padding_idx is not None:
            rows, skipped = F.pad(rows, (0, 0, 0, 1)), len(rows)
            places = places.masked_fill(indices == self.padding_idx, skipped)
        return F.embedding_bag(
            places, rows, offsets, mode=self.mode, per_sample_weights=per_sample_weights,
            include_last_offset=self.include_last_offset, padding_idx=skipped,
        )  # fmt: skip
