"""Collectives that return new tensors and have gradients. All ranks must run backward too.

Each is linear, and its gradient is the collective that sends everything back the way it came.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd.function import Function
from tinytensor.distributed import _collectives
from tinytensor.distributed._call import ReduceOp
from tinytensor.distributed._collectives import Group
from tinytensor.distributed._groups import get_rank, get_world_size

__all__ = [
    "all_gather", "all_reduce", "all_to_all", "all_to_all_single", "broadcast", "gather", "reduce",
    "reduce_scatter", "scatter",
]  # fmt: skip


class _Linear(Function):
    """`there(*tensors)`, whose transpose is `back`. Both return a sequence of tensors."""

    @staticmethod
    def forward(ctx: Any, there: Any, back: Any, *tensors: Tensor) -> Any:
        ctx.maps = back, there
        return tuple(there(*tensors))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return None, None, *_Linear.apply(*ctx.maps, *grads)


def _or_refusal(op: ReduceOp, back: Callable[..., Any]) -> Callable[..., Any]:
    def refuse(*grads: Tensor) -> Any:
        raise NotImplementedError(f"a reduction has a gradient for SUM and AVG, not for {op.name}")

    return back if op in (ReduceOp.SUM, ReduceOp.AVG) else refuse


def _share(grad: Tensor, op: ReduceOp, group: Group) -> Tensor:
    return grad / get_world_size(group) if op is ReduceOp.AVG else grad


def _spread(tensor: Tensor, root: int, group: Group) -> list[Tensor]:
    result = tensor.clone()
    _collectives.broadcast(result, root, group)
    return [result]


def _blanks(like: Tensor, group: Group) -> list[Tensor]:
    return [like.new_zeros(like.shape) for _ in range(get_world_size(group))]


def _collect(tensor: Tensor, root: int, group: Group) -> list[Tensor]:
    parts = _blanks(tensor, group)
    _collectives.gather(tensor, parts if get_rank() == root else None, root, group)
    return parts


def _deal(parts: Sequence[Tensor], root: int, group: Group) -> list[Tensor]:
    own = parts[0].new_empty(parts[0].shape)
    _collectives.scatter(own, list(parts) if get_rank() == root else None, root, group)
    return [own]


def broadcast(tensor: Tensor, src: int, group: Group = None) -> Tensor:
    """The tensor of rank `src`."""

    def back(grad: Tensor) -> list[Tensor]:
        total = grad.clone()
        _collectives.reduce(total, src, group=group)
        return [total if get_rank() == src else total.zero_()]

    return _Linear.apply(lambda x: _spread(x, src, group), back, tensor)[0]


def reduce(tensor: Tensor, dst: int, op: ReduceOp = ReduceOp.SUM, group: Group = None) -> Tensor:
    """On rank `dst`, the combination of all tensors. The other ranks' results mean nothing."""

    def there(x: Tensor) -> list[Tensor]:
        total = x.clone()
        _collectives.reduce(total, dst, op, group)
        return [total]

    back = _or_refusal(op, lambda grad: _spread(_share(grad, op, group), dst, group))
    return _Linear.apply(there, back, tensor)[0]


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None) -> Tensor:
    """The combination of the tensors of all ranks."""

    def there(x: Tensor) -> list[Tensor]:
        total = x.clone()
        _collectives.all_reduce(total, op, group)
        return [total]

    return _Linear.apply(there, _or_refusal(op, there), tensor)[0]


def gather(tensor: Tensor, dst: int = 0, group: Group = None) -> tuple[Tensor, ...]:
    """On rank `dst`, the tensors of all ranks; elsewhere, as many tensors of zeros."""
    return _Linear.apply(lambda x: _collect(x, dst, group), lambda *g: _deal(g, dst, group), tensor)


def scatter(tensors: Sequence[Tensor], src: int = 0, group: Group = None) -> Tensor:
    """This rank's item of the list of rank `src`. Every rank passes a list of such shapes."""
    maps = (lambda *parts: _deal(parts, src, group)), lambda grad: _collect(grad, src, group)
    return _Linear.apply(*maps, *tensors)[0]


def _swap(outputs: Sequence[Tensor], inputs: Sequence[Tensor], group: Group) -> tuple[Tensor, ...]:
    """`all_to_all` into new tensors with the shapes of `outputs`."""

    def towards(shapes: list[Any]) -> Callable[..., list[Tensor]]:
        def move(*parts: Tensor) -> list[Tensor]:
            received = [parts[0].new_empty(shape) for shape in shapes]
            _collectives.all_to_all(received, list(parts), group)
            return received

        return move

    there, back = (towards([tensor.shape for tensor in side]) for side in (outputs, inputs))
    return _Linear.apply(there, back, *inputs)


def all_gather(tensor: Tensor, group: Group = None) -> tuple[Tensor, ...]:
    """The tensors of all ranks, which have one shape."""
    copies = [tensor] * get_world_size(group)
    return _swap(copies, copies, group)


def reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: ReduceOp = ReduceOp.SUM, group: Group = None
) -> Tensor:
    """For rank i, the combination of every rank's item i. `output` gets its values too."""
    shapes = [tensor.shape for tensor in input_list]

    def there(*parts: Tensor) -> list[Tensor]:
        total = parts[0].new_empty(shapes[get_rank(group)])
        _collectives.reduce_scatter(total, list(parts), op, group)
        return [total]

    def back(grad: Tensor) -> list[Tensor]:
        parts = [grad.new_empty(shape) for shape in shapes]
        _collectives.all_gather(parts, _share(grad, op, group), group)
        return parts

    return _also_into([output], _Linear.apply(there, _or_refusal(op, back), *input_list))[0]


def _also_into(outputs: Sequence[Tensor], results: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    with tinytensor.no_grad():
        for output, result in zip(outputs, results, strict=True):
            output.copy_(result)
    return results


def all_to_all(
    output_tensor_list: Sequence[Tensor], input_tensor_list: Sequence[Tensor], group: Group = None
) -> tuple[Tensor, ...]:
    """What each rank has sent here. The outputs give the shapes, and get the values too."""
    return _also_into(output_tensor_list, _swap(output_tensor_list, input_tensor_list, group))


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Group = None,
) -> Tensor:
    """`all_to_all` on runs of rows, joined again."""
    size = get_world_size(group)
    outputs = _collectives.shares(output, output_split_sizes, size)
    received = _swap(outputs, _collectives.shares(input, input_split_sizes, size), group)
    return _also_into([output], (tinytensor.cat(received),))[0]
