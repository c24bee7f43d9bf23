from tinytensor._tensor import Tensor

def find_rows(rows: Tensor, starts: Tensor) -> bool: ...
def find_starts(starts: Tensor, rows: Tensor) -> bool: ...
def merge(
    out_starts: Tensor,
    out_places: Tensor,
    sets: Tensor,
    starts: Tensor,
    places: Tensor,
    other_starts: Tensor,
    other_places: Tensor,
) -> int: ...
