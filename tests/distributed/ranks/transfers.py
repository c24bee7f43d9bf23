"""Every collective once, on tensors of any kind. Each rank can work out what the others have."""

import functools

import torch
import torch.distributed as dist
from support import NEXT, PREVIOUS, RANK, SIZE, same

Op = dist.ReduceOp
COMBINE = {
    Op.SUM: torch.add, Op.PRODUCT: torch.mul, Op.MIN: torch.minimum, Op.MAX: torch.maximum,
    Op.BAND: torch.bitwise_and, Op.BOR: torch.bitwise_or, Op.BXOR: torch.bitwise_xor,
}  # fmt: skip
RANKS, LAST = range(SIZE), SIZE - 1


class Kind:
    def __init__(self, dtype=torch.float32, device="cpu", strided=False, async_op=False, width=3):
        self.dtype, self.device, self.strided = dtype, device, strided
        self.async_op, self.width = async_op, width

    def of(self, rank, part=0, rows=2):
        """Small whole numbers, so that every dtype is exact."""
        count = rows * self.width
        values = ((torch.arange(count) * (rank + 1) + rank + 2 * part) % 5).view(rows, self.width)
        return (values * (1 + 2j) if self.dtype.is_complex else values).to(self.dtype)

    def placed(self, values):
        if self.strided:
            return values.t().contiguous().to(self.device).t()
        return values.to(self.device, copy=True)

    def own(self, part=0, rows=2):
        return self.placed(self.of(RANK, part, rows))

    def blank(self, rows=2):
        return self.placed(torch.full((rows, self.width), 7).to(self.dtype))

    def total(self, op, part=0):
        every = [self.of(rank, part) for rank in RANKS]
        if op == Op.AVG:
            return sum(every) / SIZE
        return functools.reduce(COMBINE[op], every)

    def do(self, collective, *args, **options):
        work = collective(*args, **options, async_op=self.async_op)
        assert (work.wait() and work.is_completed()) if self.async_op else work is None


def reductions(kind, op):
    tolerance = 1e-6 if op == Op.AVG else 0
    kind.do(dist.all_reduce, x := kind.own(), op)
    same(x, kind.total(op), tolerance)
    kind.do(dist.reduce, x := kind.own(), LAST, op)
    same(x, kind.total(op) if RANK == LAST else kind.own(), tolerance)
    parts = [kind.own(part) for part in RANKS]
    kind.do(dist.reduce_scatter, x := kind.blank(), parts, op)
    same([x, *parts], [kind.total(op, RANK), *map(kind.own, RANKS)], tolerance)
    whole = kind.placed(torch.cat([kind.of(RANK, part) for part in RANKS]))
    kind.do(dist.reduce_scatter_tensor, x := kind.blank(), whole, op)
    same(x, kind.total(op, RANK), tolerance)


def moves(kind):
    everyone = [kind.of(rank) for rank in RANKS]
    kind.do(dist.broadcast, x := kind.own(), LAST)
    same(x, kind.of(LAST))
    kind.do(dist.all_gather, parts := [kind.blank() for _ in RANKS], kind.own())
    same(parts, everyone)
    kind.do(dist.all_gather_into_tensor, x := kind.blank(2 * SIZE), kind.own())
    same(x, torch.cat(everyone))
    parts = [kind.blank() for _ in RANKS] if RANK == LAST else None
    kind.do(dist.gather, kind.own(), parts, LAST)
    same(parts or everyone, everyone)
    parts = list(map(kind.own, RANKS)) if RANK == 0 else None
    kind.do(dist.scatter, x := kind.blank(), parts)
    same(x, kind.of(0, RANK))
    kind.do(dist.all_to_all, parts := [kind.blank() for _ in RANKS], list(map(kind.own, RANKS)))
    same(parts, [kind.of(rank, RANK) for rank in RANKS])

    # Rank i gets i rows from everyone, so rank 0 gets none.
    whole = kind.placed(torch.cat([kind.of(RANK, part, part) for part in RANKS]))
    x = kind.blank(RANK * SIZE)
    kind.do(dist.all_to_all_single, x, whole, [RANK] * SIZE, list(RANKS))
    same(x, torch.cat([kind.of(rank, RANK, RANK) for rank in RANKS]))


def ring(kind):
    x = kind.blank()
    steps = [dist.P2POp(dist.isend, kind.own(), NEXT), dist.P2POp(dist.irecv, x, PREVIOUS)]
    for work in dist.batch_isend_irecv(steps):
        work.wait()
    same(x, kind.of(PREVIOUS))
