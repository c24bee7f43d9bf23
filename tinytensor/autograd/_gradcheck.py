"""`gradcheck` and `gradgradcheck`: compare what backward computes with finite differences.

Every tensor is seen as a flat vector of real numbers, a complex element as two. For the Jacobian J
between an input and an output, finite differences give `J u` for a direction u, and backward gives
`v J` for weights v, so both give the number `v J u`. The full check takes every pair of unit
vectors, which is all of J. The fast one takes a single random pair.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tinytensor
from tinytensor._cext.dtypes import complex128, float64
from tinytensor._tensor import Tensor
from tinytensor._types import SPARSE_LAYOUTS
from tinytensor.autograd._backward import grad
from tinytensor.autograd.function import Function

Array = NDArray[np.float64]


class GradcheckError(RuntimeError):
    """A gradient failed one of the checks."""


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def _wants_grad(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _is_sparse(value: object) -> bool:
    return isinstance(value, Tensor) and value.layout in SPARSE_LAYOUTS


def _has_sparse_leaf(inputs: Any) -> bool:
    return any(_is_sparse(value) and value.requires_grad for value in _as_tuple(inputs))


def _with_dense_results(func: Callable[..., Any]) -> Callable[..., tuple[Any, ...]]:
    return lambda *args: tuple(x.to_dense() if _is_sparse(x) else x for x in _as_tuple(func(*args)))


def _length(tensor: Tensor) -> int:
    return tensor.numel() * (2 if tensor.dtype.is_complex else 1)


def _flat(tensor: Tensor) -> Array:
    wide = tensor.detach().to_dense().to("cpu", complex128 if tensor.dtype.is_complex else float64)
    return wide.numpy().flatten().view(np.float64)


def _shaped(vector: Array, like: Tensor) -> Tensor:
    values = vector.view(np.complex128) if like.dtype.is_complex else vector
    return like.new_tensor(values.reshape(like.shape))


def _unit_vectors(tensor: Tensor) -> Array:
    return np.eye(_length(tensor))


class _Undefined(Function):
    """Sends no gradient back, as an output that nobody uses does."""

    @staticmethod
    def forward(ctx: Any, output: Tensor) -> Tensor:
        return output.new_zeros(())

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> None:
        return None


@dataclass
class _Check:
    func: Callable[..., Any]
    args: tuple[Any, ...]
    eps: float
    nondet_tol: float

    def __post_init__(self) -> None:
        self.inputs = {place: arg for place, arg in enumerate(self.args) if _wants_grad(arg)}
        if not self.inputs:
            raise ValueError("gradcheck: at least one input must require grad")
        for place, input in self.inputs.items():
            if input.dtype not in (float64, complex128):
                message = f"gradcheck: input {place} is {input.dtype}, which is likely too coarse"
                warnings.warn(message + " for finite differences; use 64-bit parts", stacklevel=4)
            if any(
                n > 1 and step == 0 for n, step in zip(input.shape, input.stride(), strict=True)
            ):
                raise RuntimeError(
                    f"gradcheck: input {place} is expanded, so its elements cannot be moved one "
                    "at a time; clone it first"
                )
        results = self.evaluate()
        self.outputs = {place: out for place, out in enumerate(results) if _wants_grad(out)}
        if not self.outputs:  # then backward claims a Jacobian of zeros, which is checked too
            self.outputs = {
                place: out
                for place, out in enumerate(results)
                if isinstance(out, Tensor) and (out.dtype.is_floating_point or out.dtype.is_complex)
            }

    def evaluate(self) -> tuple[Any, ...]:
        return _as_tuple(self.func(*self.args))

    def slopes(self, input: Tensor, direction: Array) -> list[Array]:
        """`J u` for each output. The input moves in place, since `func` may hold it directly."""
        data = input.data
        start, step = data.clone(), _shaped(direction * self.eps, input)
        sides = []
        try:
            for moved in (start + step, start - step):
                data.copy_(moved)
                results = self.evaluate()
                sides.append([_flat(results[place]) for place in self.outputs])
        finally:
            data.copy_(start)
        return [(high - low) / (2 * self.eps) for high, low in zip(*sides, strict=True)]

    def pushed(self, place: int, tangent: Tensor) -> list[Tensor]:
        """`J u` for each output, by forward mode."""

        def outputs(input: Tensor) -> list[Tensor]:
            results = _as_tuple(self.func(*self.args[:place], input, *self.args[place + 1 :]))
            return [results[output] for output in self.outputs]

        return tinytensor.func.jvp(outputs, (self.args[place],), (tangent,))[1]

    def pulled(self, output: Tensor, seed: Tensor | None) -> list[Tensor]:
        """`v J` for each input."""
        inputs = list(self.inputs.values())
        found: Sequence[Tensor | None] = [None] * len(inputs)
        if output.requires_grad:
            found = grad(output, inputs, seed, retain_graph=True, allow_unused=True)
        pairs = zip(found, inputs, strict=True)
        return [input.new_zeros(input.shape) if got is None else got for got, input in pairs]

    def gradients(self, output: Tensor, seed: Tensor | None) -> list[Array]:
        return list(map(_flat, self.pulled(output, seed)))

    def repeatable_gradients(self, output: Tensor, weights: Array) -> list[Array]:
        first, second = (self.gradients(output, _shaped(weights, output)) for _ in range(2))
        for one, two in zip(first, second, strict=True):
            if not np.allclose(one, two, rtol=0, atol=self.nondet_tol, equal_nan=True):
                raise GradcheckError(
                    "gradcheck: two backward passes over one graph gave different gradients; "
                    f"if that is expected, raise nondet_tol from {self.nondet_tol}"
                )
        return first

    def mismatch(
        self, probes: Callable[[Tensor], Array], atol: float, rtol: float, forward: bool
    ) -> str | None:
        """Compare `v J u` for all rows u and v of `probes`, and describe the first difference."""
        directions = [probes(input) for input in self.inputs.values()]
        slopes = [
            [self.slopes(input, direction) for direction in rows]
            for input, rows in zip(self.inputs.values(), directions, strict=True)
        ]
        tangents = [
            [self.pushed(place, _shaped(direction, input)) for direction in rows if forward]
            for (place, input), rows in zip(self.inputs.items(), directions, strict=True)
        ]
        for j, (output_place, output) in enumerate(self.outputs.items()):
            weights = probes(output)
            gradients = [self.repeatable_gradients(output, row) for row in weights if not forward]
            for i, input_place in enumerate(self.inputs):
                if not len(weights) or not slopes[i]:
                    continue
                numerical = weights @ np.array([each[j] for each in slopes[i]]).T
                if forward:
                    analytical = weights @ np.array([_flat(each[j]) for each in tangents[i]]).T
                else:
                    analytical = np.array([each[i] for each in gradients]) @ directions[i].T
                if not np.allclose(analytical, numerical, rtol=rtol, atol=atol):
                    return (
                        f"gradcheck: Jacobian mismatch for output {output_place} (rows) and input "
                        f"{input_place} (columns).\nFinite differences:\n{numerical}\n"
                        f"{'Forward mode' if forward else 'Backward'}:\n{analytical}"
                    )
        return None

    def check_zero_gives_zero(self, undefined: bool) -> None:
        """Backward is linear, so it must turn zeros, and no gradient at all, into zeros."""
        for place, output in self.outputs.items():
            if any(got.any() for got in self.gradients(output, output.new_zeros(output.shape))):
                raise GradcheckError(f"gradcheck: backward ignores the gradient of output {place}")
            if not undefined:
                continue
            message = f"gradcheck: backward cannot handle None as the gradient of output {place}"
            try:
                gradients = self.gradients(_Undefined.apply(output).real, None)
            except (RuntimeError, TypeError, AttributeError) as error:
                raise GradcheckError(message) from error
            if any(got.any() for got in gradients):
                raise GradcheckError(message)


def _check_batching(
    what: str, linear: Callable[[Tensor], list[Tensor]], like: Tensor, draw: Callable[..., Array]
) -> None:
    vectors = [_shaped(draw(like)[0], like) for _ in range(2)]
    looped = zip(*map(linear, vectors), strict=True)
    try:
        batched = tinytensor.vmap(linear, randomness="same")(tinytensor.stack(vectors))
    except RuntimeError as error:
        raise GradcheckError(f"gradcheck: {what} cannot be batched: {error}") from error
    for found, expected in zip(batched, looped, strict=True):
        if not np.allclose(_flat(found), _flat(tinytensor.stack(expected)), equal_nan=True):
            raise GradcheckError(f"gradcheck: {what} gives other results under vmap")


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Whether the gradients of `func(*inputs)` agree with central differences of step `eps`.

    Use float64 or complex128. `fast_mode` tries one random direction for each input and output.
    `check_grad_dtypes` always holds, since the tape casts every gradient to its input's dtype, and
    `masked` moves only what a sparse input stores. `check_forward_ad` checks forward mode
    too, and the `check_batched_*` options that each mode gives the same under `vmap` as in a loop.
    """
    if _has_sparse_leaf(inputs):
        return tinytensor.sparse.as_sparse_gradcheck(gradcheck)(**locals())
    if not (check_backward_ad or check_forward_ad):
        raise AssertionError("gradcheck: needs check_backward_ad or check_forward_ad")
    if check_batched_grad > check_backward_ad or check_batched_forward_grad > check_forward_ad:
        raise AssertionError("gradcheck: a mode can be checked under vmap only if it is checked")
    check = _Check(_with_dense_results(func), _as_tuple(inputs), eps, nondet_tol)
    generator = np.random.default_rng(0)  # of its own, so that a check leaves the user's alone

    def random_vector(tensor: Tensor) -> Array:
        vector = generator.standard_normal((1, _length(tensor)))
        return vector / (np.linalg.norm(vector) or 1.0)

    try:
        for forward in [False] * bool(check_backward_ad) + [True] * bool(check_forward_ad):
            # A random direction can only raise a suspicion. The full Jacobian settles it.
            suspect = not fast_mode or check.mismatch(random_vector, atol, rtol, forward)
            if suspect and (problem := check.mismatch(_unit_vectors, atol, rtol, forward)):
                raise GradcheckError(problem)
        if check_backward_ad:
            check.check_zero_gives_zero(check_undefined_grad)
        for place, output in check.outputs.items() if check_batched_grad else ():
            pull = functools.partial(check.pulled, output)
            _check_batching(f"the gradient of output {place}", pull, output, random_vector)
        for place, input in check.inputs.items() if check_batched_forward_grad else ():
            push = functools.partial(check.pushed, place)
            _check_batching(f"the tangent of input {place}", push, input, random_vector)
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Tensor | Sequence[Tensor] | None = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    gen_non_contig_grad_outputs: bool = False,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    fast_mode: bool = False,
    masked: bool = False,
) -> bool:
    """`gradcheck` of the gradient of `func`, as a function of `inputs` and of `grad_outputs`.

    `grad_outputs` are random if left out.
    """
    if _has_sparse_leaf(inputs):
        return tinytensor.sparse.as_sparse_gradcheck(gradgradcheck)(**locals())
    args, func = _as_tuple(inputs), _with_dense_results(func)
    generator = np.random.default_rng(0)

    def random_seed(output: Tensor) -> Tensor:
        seed = _shaped(generator.uniform(-1, 1, _length(output)), output)
        if gen_non_contig_grad_outputs:
            seed = seed.new_empty((*seed.shape, 2))[..., 0].copy_(seed).detach()
        return seed.requires_grad_()

    def gradient(*values: Any) -> tuple[Tensor, ...]:
        own, seeds = values[: len(args)], values[len(args) :]
        outputs = list(filter(_wants_grad, _as_tuple(func(*own))))
        wanted = list(filter(_wants_grad, own))
        found = grad(outputs, wanted, seeds, create_graph=True, allow_unused=True)
        return tuple(each for each in found if each is not None)

    if grad_outputs is None:
        grad_outputs = [random_seed(out) for out in _as_tuple(func(*args)) if _wants_grad(out)]
    return gradcheck(
        gradient,
        args + _as_tuple(grad_outputs),
        eps=eps,
        atol=atol,
        rtol=rtol,
        raise_exception=raise_exception,
        nondet_tol=nondet_tol,
        check_undefined_grad=check_undefined_grad,
        check_grad_dtypes=check_grad_dtypes,
        check_batched_grad=check_batched_grad,
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        fast_mode=fast_mode,
        masked=masked,
    )
