from collections.abc import Sequence

from tinytensor._tensor import Tensor

def find_winners(
    winners: Tensor, input: Tensor, starts: Sequence[Tensor], stops: Sequence[Tensor]
) -> None: ...
