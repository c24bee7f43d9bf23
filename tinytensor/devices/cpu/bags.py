"""Sums and maxima over bags of embeddings, for float32."""

from __future__ import annotations

from tinytensor._cext.dtypes import int64
from tinytensor._cext.indexing import check_indices
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import bags as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.indexing import LONG_SUM
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like


@kernel
def bag_sums(
    table: Tensor, ids: Tensor, bounds: Tensor, scales: Tensor | None, skipped: int | None
) -> Tensor:
    if not (all_float32(table, scales) and table.is_contiguous()):  # a copy may cost more
        return NotImplemented
    if len(ids) >= LONG_SUM * len(bounds):
        return NotImplemented
    sums, left_out = new_like(table, (len(bounds) - 1, table.size(1))), _or_no_id(skipped)
    loops.add_up(sums, table, dense(ids), dense(bounds), dense(scales), left_out, False)
    return sums


@kernel
def bag_spread(
    sums: Tensor, ids: Tensor, bounds: Tensor, scales: Tensor | None, skipped: int | None, rows: int
) -> Tensor:
    if not all_float32(sums, scales):
        return NotImplemented
    check_indices(bounds, 0, len(ids) + 1)  # a hook on saved tensors may have changed them
    table, left_out = new_like(sums, (rows, sums.size(1))), _or_no_id(skipped)
    loops.add_up(dense(sums), table, dense(ids), dense(bounds), dense(scales), left_out, True)
    return table


@kernel
def bag_winners(table: Tensor, ids: Tensor, bounds: Tensor, skipped: int | None) -> Tensor:
    if not (all_float32(table) and table.is_contiguous() and len(table) < 2**31):
        return NotImplemented
    winners = allocate(table._backend, (len(bounds) - 1, table.size(1)), int64)
    loops.find_winners(winners, table, dense(ids), dense(bounds), _or_no_id(skipped))
    return winners


def _or_no_id(skipped: int | None) -> int:
    return -1 if skipped is None else skipped
