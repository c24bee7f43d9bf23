"""`grad`, `vjp`, `jvp` and `linearize`: one derivative of a function of nested tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.tensor import describe
from tinytensor._tensor import Tensor
from tinytensor.func._calls import is_inexact, share_memory
from tinytensor.func._forward import ForwardLevel
from tinytensor.func._levels import covering, live
from tinytensor.func._reverse import Recording
from tinytensor.operators._tables import FUNCTIONS
from tinytensor.utils._pytree import TreeSpec, tree_flatten, tree_map_only

Function = Callable[..., Any]
Argnums = int | tuple[int, ...]


def chosen_places(caller: str, argnums: Argnums, count: int) -> tuple[int, ...]:
    """The places among `count` arguments that `argnums` names."""
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    if not numbers or not all(type(number) is int for number in numbers):
        raise RuntimeError(
            f"{caller}: 'argnums' must be an int or a tuple of ints, got {argnums!r}"
        )
    if not all(-count <= number < count for number in numbers):
        raise RuntimeError(f"{caller}: 'argnums' is {argnums}, but there are {count} arguments")
    places = tuple(number % count for number in numbers)
    if len(set(places)) < len(places):
        raise RuntimeError(f"{caller}: 'argnums' names an argument twice: {argnums}")
    return places


def replaced(args: Sequence[Any], places: Sequence[int], values: Sequence[Any]) -> list[Any]:
    changes = dict(zip(places, values, strict=True))
    return [changes.get(place, arg) for place, arg in enumerate(args)]


def _tensors(
    caller: str, role: str, tree: Any, *, inexact: bool = True, error: type = RuntimeError
) -> tuple[list[Tensor], TreeSpec]:
    leaves, structure = tree_flatten(tree)
    for leaf in leaves:
        if not isinstance(leaf, Tensor):
            raise error(f"{caller}: {role} must be tensors, got a {type(leaf).__name__}")
        if inexact and not is_inexact(leaf):
            raise RuntimeError(
                f"{caller}: {role} must be floating-point or complex, got {describe(leaf)}"
            )
    return [live(leaf) for leaf in leaves], structure


def _matching(caller: str, role: str, tree: Any, models: Any, structure: TreeSpec) -> list[Tensor]:
    """The tensors of `tree`, which must be nested and shaped as `models` are."""
    try:
        leaves = structure.flatten_up_to(tree)
    except ValueError as error:
        raise RuntimeError(f"{caller}: {role} are not nested as they should be: {error}") from None
    for leaf, model in zip(leaves, models, strict=True):
        if not isinstance(leaf, Tensor):
            raise RuntimeError(f"{caller}: {role} must be tensors, got a {type(leaf).__name__}")
        if leaf.shape != model.shape or (leaf.dtype.is_complex and not model.dtype.is_complex):
            raise RuntimeError(f"{caller}: among {role}, {describe(leaf)} is for {describe(model)}")
    return [live(leaf) for leaf in leaves]


def _split_aux(caller: str, returned: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return returned, None
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError(f"{caller}: with has_aux=True, the function must return (output, aux)")
    return returned


def _outputs(caller: str, tree: Any, inexact: bool) -> tuple[list[Tensor], TreeSpec]:
    outputs, structure = tree_flatten(tree)
    if not outputs:
        raise RuntimeError(f"{caller}: the function must return at least one tensor")
    _tensors(caller, "the function's results", tree, inexact=inexact)
    return outputs, structure


def _gradient(
    caller: str, func: Function, argnums: Argnums, has_aux: bool, args: Any, kwargs: Any
) -> tuple[Any, Tensor, Any]:
    places = chosen_places(caller, argnums, len(args))
    inputs, structure = _tensors(caller, "inputs", tuple(args[n] for n in places), error=ValueError)
    recording = Recording()
    watched = structure.unflatten(map(recording.watch, inputs))
    shown = replaced(args, places, [None] * len(places))
    shown, kwargs = recording.show_all((shown, kwargs))
    returned = recording.run(func, *replaced(shown, places, watched), **kwargs)
    output, aux = _split_aux(caller, returned, has_aux)
    if not isinstance(output, Tensor) or output.ndim or not output.dtype.is_floating_point:
        got = describe(output) if isinstance(output, Tensor) else f"a {type(output).__name__}"
        raise RuntimeError(
            f"{caller}: the function must return a real 0-d tensor, got {got}; use has_aux=True "
            "for further results, or vjp or jacrev"
        )
    value, aux = recording.release(output), tree_map_only(Tensor, recording.release, aux)
    grads = structure.unflatten(recording.pull([output], [value.new_ones(())], retain_graph=False))
    return grads if isinstance(argnums, tuple) else grads[0], value, aux


def grad(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function that gives the gradient of `func`, which returns one number.

    `argnums` says by which arguments; each may be a tensor or nested containers of them. With
    `has_aux`, `func` returns `(number, aux)` and the new function `(gradient, aux)`.
    """

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, _, aux = _gradient("grad", func, argnums, has_aux, args, kwargs)
        return (grads, aux) if has_aux else grads

    return gradient


def grad_and_value(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """As `grad`, but the new function returns the gradient and then what `func` returns."""

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, value, aux = _gradient("grad_and_value", func, argnums, has_aux, args, kwargs)
        return grads, ((value, aux) if has_aux else value)

    return gradient


def pull_back(caller: str, func: Function, primals: Any, has_aux: bool) -> tuple[Any, ...]:
    """The results of `func`, the function from cotangents to gradients, and `aux`."""
    inputs, structure = _tensors(caller, "inputs", primals, error=ValueError)
    recording = Recording()
    returned = recording.run(func, *structure.unflatten(map(recording.watch, inputs)))
    returned, aux = _split_aux(caller, returned, has_aux)
    outputs, form = _outputs(caller, returned, True)

    def vjp_fn(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        seeds = _matching(caller, "the cotangents", cotangents, outputs, form)
        return structure.unflatten(recording.pull(outputs, seeds, retain_graph, create_graph))

    released = form.unflatten(map(recording.release, outputs))
    return released, vjp_fn, tree_map_only(Tensor, recording.release, aux)


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> Any:
    """`func(*primals)`, and a function that multiplies cotangents by the Jacobian there.

    The cotangents are nested as the results are, and it returns a gradient for each of `primals`.
    With `has_aux`, `func` returns `(results, aux)`, and `aux` comes third.
    """
    return pull_back("vjp", func, primals, has_aux)[: 3 if has_aux else 2]


def push_forward(
    caller: str, func: Function, primals: Any, tangents: Any, strict: bool, has_aux: bool
) -> tuple[Any, ...]:
    """The results of `func`, their tangents, and `aux`."""
    if not isinstance(primals, tuple) or not isinstance(tangents, tuple):
        raise RuntimeError(f"{caller}: 'primals' and 'tangents' must be tuples, even of one tensor")
    inputs, structure = _tensors(caller, "inputs", primals)
    if not inputs:
        raise RuntimeError(f"{caller}: needs at least one tensor among 'primals'")
    directions = _matching(caller, "the tangents", tangents, inputs, structure)
    level = ForwardLevel()
    with level:
        duals = structure.unflatten(map(level.make_dual, inputs, directions))
        returned, aux = _split_aux(caller, func(*duals), has_aux)
        outputs, form = _outputs(caller, returned, False)
        found = [level.find_tangent(live(output)) for output in outputs]
    if strict and any(tangent is None for tangent in found):
        raise RuntimeError(f"{caller}: a result does not depend on the inputs, and strict is True")
    pushed: list[Tensor] = []
    for output, tangent in zip(outputs, found, strict=True):
        if tangent is None:
            tangent = FUNCTIONS["zeros_like"](output)
        elif any(share_memory(tangent, other) for other in (*directions, *pushed)):
            tangent = tangent.clone()  # that of a view
        pushed.append(covering(tangent, [output]))
    return returned, form.unflatten(pushed), aux


def jvp(
    func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> Any:
    """`func(*primals)`, and the Jacobian there times `tangents`, by forward mode.

    With `strict`, a result that does not depend on the inputs is an error. With `has_aux`, `func`
    returns `(results, aux)`, and `aux` comes third.
    """
    return push_forward("jvp", func, primals, tangents, strict, has_aux)[: 3 if has_aux else 2]


def linearize(func: Function, *primals: Any) -> tuple[Any, Function]:
    """`func(*primals)`, and a function that multiplies tangents by the Jacobian there.

    `func` runs once. The tape of its backward pass is kept, and each call walks back over that.
    """
    output, pull, _ = pull_back("linearize", func, primals, False)
    weights = tree_map_only(Tensor, FUNCTIONS["ones_like"], output)
    _, push, _ = pull_back("linearize", pull, (weights,), False)
    return output, lambda *tangents: push(tangents)[0]
