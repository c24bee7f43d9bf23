"""Sums over bags of embeddings, for float32."""

from __future__ import annotations

from tinytensor._cext.simd import bags as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like


@kernel
def bag_sums(
    table: Tensor, ids: Tensor, bounds: Tensor, scales: Tensor | None, skipped: int | None
) -> Tensor:
    if not (all_float32(table, scales) and table.is_contiguous()):  # a copy may cost more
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
    table, left_out = new_like(sums, (rows, sums.size(1))), _or_no_id(skipped)
    loops.add_up(dense(sums), table, dense(ids), dense(bounds), dense(scales), left_out, True)
    return table


def _or_no_id(skipped: int | None) -> int:
    return -1 if skipped is None else skipped
