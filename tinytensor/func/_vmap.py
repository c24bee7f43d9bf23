"""`vmap`: checks the arguments, runs the function in a `BatchLevel`, and gathers its results."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import default_generator
from tinytensor.func._batched import BatchLevel
from tinytensor.func._levels import Wrapper, live
from tinytensor.operators._tables import FUNCTIONS
from tinytensor.utils._pytree import TreeSpec, tree_flatten


def check_chunk_size(caller: str, chunk_size: int | None) -> None:
    if chunk_size is not None and chunk_size < 1:
        raise ValueError(f"{caller}: 'chunk_size' must be None or positive, got {chunk_size}")


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Turn a function of one example into a function of a batch, without a loop.

    `in_dims` says which dimension of each argument holds the examples, with None for one that they
    share, and `out_dims` where the results get theirs. Each is one value for all, or is nested as
    the arguments or results are. Keyword arguments are shared. `randomness` is "error", "different"
    or "same". `chunk_size` bounds memory, by taking that many examples at a time.
    """
    if randomness not in ("error", "different", "same"):
        raise RuntimeError(
            f"vmap: 'randomness' must be 'error', 'different' or 'same', got {randomness!r}"
        )
    check_chunk_size("vmap", chunk_size)

    @functools.wraps(func, updated=())
    def batched(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = tree_flatten(args)
        if not isinstance(in_dims, (int, tuple)):
            raise ValueError(f"vmap: 'in_dims' must be an int or a tuple, got {in_dims!r}")
        dims = _for_each_leaf("in_dims", in_dims, structure)
        batches = {
            place: _examples_first(leaves[place], dim)
            for place, dim in enumerate(dims)
            if dim is not None
        }
        sizes = sorted({len(batch) for batch in batches.values()})
        if len(sizes) != 1:
            raise ValueError(f"vmap: needs tensors with one number of examples, got sizes {sizes}")

        def run(chunks: dict[int, Tensor]) -> tuple[list[Any], list[Any], TreeSpec]:
            level = BatchLevel(len(next(iter(chunks.values()))), randomness)
            shown = [level.wrap(chunks[n]) if n in chunks else x for n, x in enumerate(leaves)]
            with level:
                returned = func(*structure.unflatten(shown), **kwargs)
                outputs, form = tree_flatten(returned)
                outputs = [live(y) if isinstance(y, Wrapper) else y for y in outputs]
            is_one = form.is_leaf() and isinstance(out_dims, tuple) and len(out_dims) == 1
            places = _for_each_leaf("out_dims", out_dims[0] if is_one else out_dims, form)
            return (
                [_gathered(level, *pair) for pair in zip(outputs, places, strict=True)],
                places,
                form,
            )

        if chunk_size is None or sizes[0] <= chunk_size:
            outputs, _, form = run(batches)
            return form.unflatten(outputs)
        state, parts = default_generator.get_state() if randomness == "same" else None, []
        for chunks in zip(*(batch.split(chunk_size) for batch in batches.values()), strict=True):
            if state is not None:
                default_generator.set_state(state)
            outputs, places, form = run(dict(zip(batches, chunks, strict=True)))
            parts.append(outputs)
        return form.unflatten(
            column[0] if dim is None else FUNCTIONS["cat"](column, dim)
            for column, dim in zip(zip(*parts, strict=True), places, strict=True)
        )

    return batched


def _for_each_leaf(role: str, dims: Any, structure: TreeSpec) -> list[int | None]:
    """`dims` is nested as `structure` is, but one value may stand for a whole branch."""
    if dims is None or type(dims) is int:
        return [dims] * structure.num_leaves
    keys = structure.context
    if isinstance(dims, dict) and isinstance(keys, list) and dims.keys() == set(keys):
        dims = type(dims)({key: dims[key] for key in keys})
    branches, top = tree_flatten(dims, is_leaf=lambda node: node is not dims)
    fits = (top.type, top.context) == (structure.type, keys)
    if top.is_leaf() or not fits or top.num_children != structure.num_children:
        raise ValueError(
            f"vmap: {role!r} must hold ints and None, nested as the tensors are; got {dims!r}"
        )
    pairs = zip(branches, structure.children_specs, strict=True)
    return [dim for branch, child in pairs for dim in _for_each_leaf(role, branch, child)]


def _examples_first(value: Any, dim: int) -> Tensor:
    if not isinstance(value, Tensor):
        raise ValueError(
            f"vmap: cannot take examples from a {type(value).__name__}; give it None in 'in_dims'"
        )
    if not -value.ndim <= dim < value.ndim:
        raise ValueError(f"vmap: a tensor of shape {tuple(value.shape)} has no dimension {dim}")
    return value.movedim(dim, 0) if dim else live(value)


def _gathered(level: BatchLevel, output: Any, dim: int | None) -> Any:
    if dim is None:
        if level.owns(output):
            raise ValueError("vmap: 'out_dims' is None for a result that differs between examples")
        return output
    if not isinstance(output, Tensor):
        raise ValueError(
            f"vmap: the function must return tensors, got a {type(output).__name__}; or give it "
            "None in 'out_dims'"
        )
    dim = wrap_dim(dim, output.ndim + 1, "vmap")
    return level.spread(output).movedim(0, dim) if dim else level.spread(output)
