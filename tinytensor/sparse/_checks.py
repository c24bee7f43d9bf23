"""Checks that a program can ask for: of the order of indices, and of gradients."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any

from tinytensor.operators.sparse._entries import nonzero_entries
from tinytensor.operators.sparse._tensor import SparseTensor, pack
from tinytensor.operators.sparse.constructors import Checks
from tinytensor.operators.sparse.conversion import coalesced


class check_sparse_tensor_invariants(ContextDecorator):
    """Sets the default of the constructors' `check_invariants`, for a block or a function.

    They then refuse a compressed row or column that is out of order. Bounds are always checked.
    """

    def __init__(self, enable: bool = True) -> None:
        self._wanted, self._outer = enable, list[bool]()

    @staticmethod
    def is_enabled() -> bool:
        """Whether the default is to check."""
        return Checks.is_strict

    @staticmethod
    def enable() -> None:
        """Check from now on."""
        Checks.is_strict = True

    @staticmethod
    def disable() -> None:
        """Stop checking."""
        Checks.is_strict = False

    def __enter__(self) -> None:
        self._outer.append(Checks.is_strict)
        Checks.is_strict = self._wanted

    def __exit__(self, *exception: object) -> None:
        Checks.is_strict = self._outer.pop()


def as_sparse_gradcheck(gradcheck: Callable[..., bool]) -> Callable[..., bool]:
    """`gradcheck` or `gradgradcheck`, for functions that take or return sparse tensors.

    With `masked=True` only the stored elements of a sparse input move; otherwise all of them do.
    """

    @functools.wraps(gradcheck)
    def check(func: Callable[..., Any], inputs: Any, *more: Any, **options: Any) -> bool:
        is_masked, patterns = bool(options.pop("masked", False)), {}
        leaves = list(inputs) if isinstance(inputs, (tuple, list)) else [inputs]
        for place, input in enumerate(leaves):
            if isinstance(input, SparseTensor) and input.requires_grad:
                stored = coalesced(input) if is_masked else _storing_all(input)
                patterns[place] = stored._pattern
                leaves[place] = stored._values().clone().requires_grad_()

        def on_values(*args: Any) -> tuple[Any, ...]:
            results = func(
                *(pack(x, patterns[n]) if n in patterns else x for n, x in enumerate(args))
            )
            return tuple(
                result.to_dense(masked_grad=is_masked)
                if isinstance(result, SparseTensor)
                else result
                for result in (results if isinstance(results, (tuple, list)) else [results])
            )

        return gradcheck(on_values, leaves, *more, **options)

    return check


def _storing_all(input: Any) -> Any:
    dense = input.to_dense()
    everywhere = nonzero_entries(dense.new_ones(dense.shape), input._pattern.indexed_dims)
    return dense.sparse_mask(everywhere.like(input))
