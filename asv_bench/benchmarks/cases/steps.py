"""The few ways in which a case turns a function and the shapes of its inputs into a step."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

Library = Any  # the module `tinytensor` or the module `torch`
Tensor = Any
Step = Callable[[], Any]
Case = Callable[[Library], Step]
Function = Callable[..., Any]  # takes the library, and then tensors
Input = tuple[int, ...] | Callable[[Library], Tensor]  # a shape stands for normal float32 values


def integers(high: int, *shape: int) -> Input:
    return lambda lib: lib.randint(high, shape)


def typed(dtype: str, *shape: int) -> Input:
    return lambda lib: lib.randn(shape).to(getattr(lib, dtype))


def positive(*shape: int) -> Input:
    return lambda lib: lib.rand(shape) + 0.01


def coin_flips(*shape: int) -> Input:
    return lambda lib: lib.rand(shape) < 0.5


def channels_last(*shape: int) -> Input:
    return lambda lib: lib.randn(shape).contiguous(memory_format=lib.channels_last)


def functional(name: str, *args: Any, **options: Any) -> Function:
    """`nn.functional.name` of the tensors, followed by these arguments."""
    return lambda lib, *tensors: getattr(lib.nn.functional, name)(*tensors, *args, **options)


def make(lib: Library, input: Input) -> Tensor:
    return input(lib) if callable(input) else lib.randn(input)


def run(function: Function, *inputs: Input) -> Case:
    """One call, with nothing recorded."""
    return lambda lib: functools.partial(function, lib, *(make(lib, input) for input in inputs))


def with_gradients(function: Function, *inputs: Input) -> Case:
    """One call, and then the gradient of each floating-point input."""

    def case(lib: Library) -> Step:
        tensors = [make(lib, input) for input in inputs]
        leaves = [tensor.requires_grad_() for tensor in tensors if tensor.is_floating_point()]
        incoming = lib.randn(function(lib, *tensors).shape)
        return lambda: lib.autograd.grad(function(lib, *tensors), leaves, incoming)

    return case
