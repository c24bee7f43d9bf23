from collections.abc import Sequence

from tinytensor._tensor import Tensor

def pad(
    output: Tensor,
    input: Tensor,
    before: Sequence[int],
    mode: str,
    channels_last: bool,
    backward: bool,
) -> None: ...
