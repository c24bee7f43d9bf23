"""Derivatives of whole functions: Jacobians, Hessians, and their products with vectors.

`inputs` is a tensor or a tuple of them, and `func` takes those and returns either. Results come in
the same forms. With `create_graph` they are differentiable in turn. Where an output does not depend
on an input its derivative is zero, or with `strict` an error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd._backward import grad
from tinytensor.autograd.grad_mode import enable_grad, set_grad_enabled

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Tensors = tuple[Tensor, ...]
_Function = Callable[..., Any]


def _like(model: Any, items: Sequence[Any]) -> Any:
    """A tuple if `model` is one, or else the only item."""
    return tuple(items) if isinstance(model, tuple) else items[0]


class _Call:
    """One recorded call of a function, on stand-ins for its inputs."""

    def __init__(
        self, name: str, func: _Function, inputs: Any, create_graph: bool, strict: bool
    ) -> None:
        self.name, self.create_graph, self.strict = name, create_graph, strict
        # A view has its own node, so a tensor that is passed twice gets two derivatives.
        self.inputs = tuple(
            x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in self._tensors("inputs", inputs)
        )
        self.returned = func(*self.inputs)
        self.outputs = self._tensors("outputs", self.returned)

    def _tensors(self, role: str, value: Any) -> _Tensors:
        items = value if isinstance(value, tuple) else (value,)
        for item in items:
            if not isinstance(item, Tensor):
                kind = type(item).__name__
                raise TypeError(
                    f"{self.name}: {role} must be a tensor or a tuple of them, got {kind}"
                )
        return items

    def vectors(self, v: Any, models: _Tensors) -> _Tensors:
        """`v`, which has the shapes of `models`. For one number it is 1 by default."""
        if v is None and len(models) == 1 and models[0].numel() == 1:
            return (tinytensor.ones_like(models[0]),)
        vectors = () if v is None else self._tensors("v", v)
        given, needed = ([tuple(t.shape) for t in each] for each in (vectors, models))
        if given != needed:
            raise RuntimeError(f"{self.name}: v must have the shapes {needed}, got {given}")
        return vectors if self.create_graph else tuple(vector.detach() for vector in vectors)

    def pull(
        self, outputs: _Tensors, inputs: _Tensors, weights: _Tensors, record: bool
    ) -> _Tensors:
        """The gradient of the weighted sum of `outputs`."""
        live = [pair for pair in zip(outputs, weights, strict=True) if pair[0].requires_grad]
        found: Sequence[Any] = [None] * len(inputs)
        if live:
            roots, seeds = zip(*live, strict=True)
            found = grad(roots, inputs, seeds, True, record, allow_unused=True)
        unused = len(live) < len(outputs) or any(slope is None for slope in found)
        if self.strict and (unused or (record and not all(slope.requires_grad for slope in found))):
            raise RuntimeError(
                f"{self.name}: an output or one of its derivatives does not depend on an input, "
                "which strict=True forbids"
            )
        return tuple(
            tinytensor.zeros_like(x, requires_grad=record) if slope is None else slope
            for x, slope in zip(inputs, found, strict=True)
        )

    def push(self, outputs: _Tensors, directions: _Tensors) -> _Tensors:
        """J v. Backward gives u J, which is linear in u, and whose own gradient is then J v."""
        weights = tuple(tinytensor.zeros_like(output, requires_grad=True) for output in outputs)
        pulled = self.pull(outputs, self.inputs, weights, True)
        return self.pull(pulled, weights, directions, self.create_graph)

    def gradient(self) -> _Tensors:
        if isinstance(self.returned, tuple) or self.returned.numel() != 1:
            raise RuntimeError(f"{self.name}: the function must return a tensor of one element")
        return self.pull(self.outputs, self.inputs, self.vectors(None, self.outputs), True)

    def jacobian(self, output: Tensor, vectorize: bool) -> _Tensors:
        """One pass for each element of `output`, or one batched pass for them all."""
        count = output.numel()
        if not count:
            return tuple(x.new_zeros(output.shape + x.shape) for x in self.inputs)

        def row(pick: Tensor) -> _Tensors:
            return self.pull((output,), self.inputs, (pick.view(output.shape),), self.create_graph)

        places = tinytensor.arange(count, device=output.device)
        if vectorize:
            basis = (places.unsqueeze(1) == places).to(output.dtype)
            blocks = tinytensor.vmap(row, randomness="same")(basis)
        else:
            rows = [row((places == place).to(output.dtype)) for place in range(count)]
            blocks = map(tinytensor.stack, zip(*rows, strict=True))
        pairs = zip(self.inputs, blocks, strict=True)
        return self.finished([block.reshape(output.shape + x.shape) for x, block in pairs])

    def finished(self, tensors: Sequence[Tensor]) -> _Tensors:
        return tuple(tensor if self.create_graph else tensor.detach() for tensor in tensors)

    def with_outputs(self, model: Any, product: _Tensors) -> tuple[Any, Any]:
        return _like(self.returned, self.finished(self.outputs)), _like(
            model, self.finished(product)
        )


def _is_forward_mode(name: str, strategy: str, strict: bool, vectorize: bool) -> bool:
    if strategy not in ("reverse-mode", "forward-mode"):
        raise AssertionError(
            f"{name}: the strategy must be 'reverse-mode' or 'forward-mode', got {strategy!r}"
        )
    if strategy == "forward-mode" and not vectorize:
        raise NotImplementedError(f"{name}: the strategy 'forward-mode' needs vectorize=True")
    if strict and vectorize:
        raise RuntimeError(f"{name}: strict and vectorize cannot both be true")
    return strategy == "forward-mode"


def _every_argument(inputs: Any) -> Any:
    return tuple(range(len(inputs))) if isinstance(inputs, tuple) else 0


def _forward_jacobian(func: _Function, inputs: Any, create_graph: bool) -> Any:
    jacobian = tinytensor.func.jacfwd(func, _every_argument(inputs), randomness="same")
    with set_grad_enabled(create_graph):
        return jacobian(*inputs) if isinstance(inputs, tuple) else jacobian(inputs)


@enable_grad()
def vjp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The outputs, and `v` times the Jacobian. `v` is shaped like the outputs."""
    call = _Call("vjp", func, inputs, create_graph, strict)
    weights = call.vectors(v, call.outputs)
    return call.with_outputs(inputs, call.pull(call.outputs, call.inputs, weights, create_graph))


@enable_grad()
def jvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The outputs, and the Jacobian times `v`. `v` is shaped like the inputs."""
    call = _Call("jvp", func, inputs, create_graph, strict)
    return call.with_outputs(call.returned, call.push(call.outputs, call.vectors(v, call.inputs)))


@enable_grad()
def vhp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value of a scalar function, and `v` times its Hessian."""
    call = _Call("vhp", func, inputs, create_graph, strict)
    weights = call.vectors(v, call.inputs)
    return call.with_outputs(inputs, call.pull(call.gradient(), call.inputs, weights, create_graph))


@enable_grad()
def hvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value of a scalar function, and its Hessian times `v`. `vhp` takes one pass less."""
    call = _Call("hvp", func, inputs, create_graph, strict)
    return call.with_outputs(inputs, call.push(call.gradient(), call.vectors(v, call.inputs)))


@enable_grad()
def jacobian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """`result[i][j]` has the derivatives of output i by input j, in a tensor of both shapes.

    `vectorize` finds all rows at once, through `vmap`. With it, `strategy` may be "forward-mode".
    """
    if _is_forward_mode("jacobian", strategy, strict, vectorize):
        return _forward_jacobian(func, inputs, create_graph)
    call = _Call("jacobian", func, inputs, create_graph, strict)
    return _like(call.returned, [_like(inputs, call.jacobian(y, vectorize)) for y in call.outputs])


@enable_grad()
def hessian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The Jacobian of the gradient of a scalar function."""
    if _is_forward_mode("hessian", outer_jacobian_strategy, strict, vectorize):
        gradient = tinytensor.func.grad(lambda *args: func(*args).view(()), _every_argument(inputs))
        return _forward_jacobian(gradient, inputs, create_graph)
    call = _Call("hessian", func, inputs, create_graph, strict)
    return _like(inputs, [_like(inputs, call.jacobian(y, vectorize)) for y in call.gradient()])
