"""Whole Jacobians: `vmap` of `vjp` or `jvp` over every unit vector."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.func._derivatives import (
    Argnums,
    Function,
    chosen_places,
    pull_back,
    push_forward,
    replaced,
)
from tinytensor.func._vmap import check_chunk_size, vmap
from tinytensor.operators._tables import FUNCTIONS
from tinytensor.utils._pytree import TreeSpec, tree_flatten, tree_leaves


def _real(caller: str, role: str, tree: Any) -> tuple[list[Any], TreeSpec]:
    leaves, structure = tree_flatten(tree)
    if any(isinstance(leaf, Tensor) and leaf.dtype.is_complex for leaf in leaves):
        raise RuntimeError(f"{caller}: {role} must be real; pass complex ones through view_as_real")
    return leaves, structure


def _of_chosen(
    caller: str, func: Function, argnums: Argnums, args: Any
) -> tuple[Function, tuple[Any, ...]]:
    """`func` as a function of the chosen arguments alone, and those."""
    places = chosen_places(caller, argnums, len(args))
    return lambda *new: func(*replaced(args, places, new)), tuple(args[n] for n in places)


def _unit_vectors(tensors: Sequence[Tensor], start: int, stop: int) -> list[Tensor]:
    """Rows `start` to `stop` of the identity, cut into one part shaped like each tensor."""
    parts, first = [], 0
    for tensor in tensors:
        size, options = tensor.numel(), {"dtype": tensor.dtype, "device": tensor.device}
        part = FUNCTIONS["zeros"](stop - start, size, **options)
        part.diagonal(max(-len(part), min(start - first, size))).fill_(1)
        parts.append(part.view(stop - start, *tensor.shape))
        first += size
    return parts


def _nested(
    blocks: list[list[Tensor]], outputs: TreeSpec, inputs: TreeSpec, argnums: Argnums
) -> Any:
    """`blocks[i][j]` is the Jacobian of output i by input j."""
    rows = [inputs.unflatten(row) for row in blocks]
    return outputs.unflatten(row if isinstance(argnums, tuple) else row[0] for row in rows)


def jacrev(
    func: Function,
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
    _preallocate_and_copy: bool = False,
) -> Function:
    """The function that gives the Jacobian of `func` by reverse mode, which suits few outputs.

    For each output and each argument in `argnums` there is a tensor with both their shapes.
    `chunk_size` bounds memory, by finding that many rows at a time; with 1 it uses no `vmap`.
    """
    check_chunk_size("jacrev", chunk_size)

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        partial, primals = _of_chosen("jacrev", func, argnums, args)
        inputs, structure = _real("jacrev", "inputs", primals)
        returned, pull, aux = pull_back("jacrev", partial, primals, has_aux)
        outputs, form = _real("jacrev", "results", returned)
        sizes = [output.numel() for output in outputs]

        def rows(start: int, stop: int) -> list[Tensor]:
            basis = _unit_vectors(outputs, start, stop)
            if chunk_size != 1 or start == stop:
                return tree_leaves(vmap(pull, randomness="same")(form.unflatten(basis)))
            return [row[None] for row in tree_leaves(pull(form.unflatten(v[0] for v in basis)))]

        total = sum(sizes)
        starts = range(0, max(total, 1), chunk_size or max(total, 1))
        chunks = list(itertools.starmap(rows, itertools.pairwise([*starts, total])))
        whole = chunks[0] if len(chunks) == 1 else map(FUNCTIONS["cat"], zip(*chunks, strict=True))
        columns = [column.split(sizes) if len(sizes) > 1 else (column,) for column in whole]
        blocks = [
            [
                column[i].reshape(y.shape + x.shape)
                for column, x in zip(columns, inputs, strict=True)
            ]
            for i, y in enumerate(outputs)
        ]
        result = _nested(blocks, form, structure, argnums)
        return (result, aux) if has_aux else result

    return jacobian


def jacfwd(
    func: Function, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Function:
    """As `jacrev`, but by forward mode, which suits few inputs. `randomness` is as for `vmap`."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        partial, primals = _of_chosen("jacfwd", func, argnums, args)
        inputs, structure = _real("jacfwd", "inputs", primals)
        if not all(isinstance(input, Tensor) for input in inputs):
            raise RuntimeError("jacfwd: inputs must be tensors")
        sizes = [input.numel() for input in inputs]

        def column(*basis: Tensor) -> Any:
            tangents = structure.unflatten(basis)
            _, pushed, aux = push_forward("jacfwd", partial, primals, tangents, False, has_aux)
            return pushed, aux if has_aux else ()

        basis = _unit_vectors(inputs, 0, sum(sizes))
        columns, aux = vmap(column, out_dims=-1, randomness=randomness)(*basis)
        outputs, form = _real("jacfwd", "results", columns)
        blocks = [
            [
                part.reshape(y.shape[:-1] + x.shape)
                for part, x in zip(
                    y.split(sizes, -1) if len(sizes) > 1 else [y], inputs, strict=True
                )
            ]
            for y in outputs
        ]
        result = _nested(blocks, form, structure, argnums)
        if not has_aux:
            return result
        extras, nesting = tree_flatten(aux)
        return result, nesting.unflatten(extra[..., 0] for extra in extras)

    return jacobian


def hessian(func: Function, argnums: Argnums = 0) -> Function:
    """The function that gives all second derivatives of `func`: forward mode over reverse mode."""
    return jacfwd(jacrev(func, argnums), argnums)
