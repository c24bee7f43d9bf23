from tinytensor._tensor import Tensor

def run(
    kind: str,
    history: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    first_cell: Tensor | None,
    from_inputs: Tensor,
    outputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None = None,
    from_hiddens: Tensor | None = None,
) -> None: ...
def advance(
    kind: str,
    step: int,
    from_inputs: Tensor,
    from_hidden: Tensor,
    outputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
) -> tuple[float, float]: ...
