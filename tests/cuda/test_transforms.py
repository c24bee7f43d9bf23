"""The transforms keep every tensor on its device, and read no values."""

import tinytensor as tt
from tinytensor import func


def test_nested_transforms_give_what_the_cpu_gives():
    def loss(table, ids):
        rows = table[ids].clone()
        rows[0] *= rows[1]
        return tt.nn.functional.cross_entropy(rows, ids)

    table, ids = tt.randn(3, 3), tt.tensor([[0, 2], [1, 1]])
    hessians = func.vmap(func.hessian(loss), (None, 0))
    tt.testing.assert_close(hessians(table.cuda(), ids.cuda()).cpu(), hessians(table, ids))
