from tinytensor._tensor import Tensor

def count_splits(rows: int, depth: int, columns: int, groups: int) -> int: ...
def product(
    c: Tensor,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    rows: list[tuple[int, int, int]],
    depth: list[tuple[int, int, int]],
    columns: tuple[int, int, int],
    groups: tuple[int, int, int, int],
    splits: tuple[int, int] = (1, 0),
    a_shift: int = 0,
) -> None: ...
