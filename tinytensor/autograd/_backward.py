"""`backward` and `grad`: check the arguments, and start a pass over the tape."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import tinytensor
from tinytensor._cext.tensor import Edge, describe, edge_of
from tinytensor._tensor import Tensor
from tinytensor.autograd.grad_mode import enable_grad
from tinytensor.autograd.tape import BackwardPass, Node


class GradientEdge(NamedTuple):
    """Where a tensor's gradient goes. It stands for that tensor in `backward` and `grad`."""

    node: Node
    output_nr: int
    ownership_token: Any = None  # the tape's own edge, which knows the form of the gradient


Tensors = Tensor | GradientEdge | Iterable[Tensor | GradientEdge] | dict[str, Tensor]
Seeds = Tensor | Sequence[Tensor | None] | None


class _Running(threading.local):
    """What the hooks of this thread's backward passes need to know."""

    endings: dict[Callable[[], None], None] | None = None  # to call after the outermost `backward`
    innermost: Any = None  # a pass, and a dict of what hooks keep for it, each called at its end


_running = _Running()


def after_backward(callback: Callable[[], None]) -> bool:
    """Have `callback` run, once, when every `.grad` is complete. False outside `backward`."""
    if _running.endings is not None:
        _running.endings[callback] = None
    return _running.endings is not None


def run_pass(walk: BackwardPass, seeds: Sequence[Tensor], create_graph: bool) -> None:
    collectors: dict[object, Callable[[], None]] = {}
    outer, _running.innermost = _running.innermost, (walk, collectors)
    try:
        walk.run(seeds, create_graph)
        for finish in collectors.values():
            finish()
    finally:
        _running.innermost = outer


def _as_tuple(tensors: Any) -> tuple[Any, ...]:
    if isinstance(tensors, (Tensor, GradientEdge)):
        return (tensors,)
    return tuple(tensors.values() if isinstance(tensors, dict) else tensors)


def _named_edge(caller: str, role: str, named: GradientEdge) -> Edge:
    node, index, edge = named
    if not isinstance(node, Node) or index not in range(node.outputs or 1):
        raise RuntimeError(f"{caller}: {named} does not name an output of a node")
    if isinstance(edge, Edge) and (edge.node, edge.index) == (node, index):
        return edge
    if role == "output":  # its gradient could not be checked
        raise RuntimeError(f"{caller}: an edge among the outputs must come from get_gradient_edge")
    return Edge(node, index, Tensor())


def _edges(caller: str, role: str, tensors: Sequence[Any]) -> list[Edge]:
    edges = []
    for place, tensor in enumerate(tensors):
        if isinstance(tensor, GradientEdge):
            edges.append(_named_edge(caller, role, tensor))
            continue
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{caller}: {role} {place} is a {type(tensor).__name__}, not a tensor")
        edge = edge_of(tensor)
        if edge is None:
            raise RuntimeError(f"{caller}: {role} {place} does not require grad")
        edges.append(edge)
    return edges


def _seed(caller: str, output: Any, given: object) -> Tensor:
    """The gradient that a pass starts from at one output."""
    if isinstance(output, GradientEdge):
        edge = output.ownership_token
        output = tinytensor.empty((), dtype=edge.dtype, device=edge.backend.device)
        output = output.expand(edge.shape)
    if given is None:
        if output.numel() != 1 or not output.dtype.is_floating_point:
            raise RuntimeError(
                f"{caller}: only a real scalar output has a default gradient; pass one for "
                f"{describe(output)}"
            )
        return output.new_ones(output.shape)
    if not isinstance(given, Tensor):
        raise TypeError(f"{caller}: a gradient must be a tensor, got {type(given).__name__}")
    if given.shape != output.shape or given.dtype.is_complex != output.dtype.is_complex:
        raise RuntimeError(
            f"{caller}: {describe(output)} cannot have {describe(given)} as gradient"
        )
    return given


def _seeds(caller: str, outputs: Sequence[Tensor], given: Seeds) -> list[Tensor]:
    seeds = (None,) * len(outputs) if given is None else _as_tuple(given)
    if len(seeds) != len(outputs):
        raise RuntimeError(f"{caller}: got {len(seeds)} gradients for {len(outputs)} outputs")
    return [_seed(caller, output, seed) for output, seed in zip(outputs, seeds, strict=True)]


def _batched(run: Callable[[Seeds], list[Any]], given: Seeds) -> list[Any]:
    """One pass under `vmap`, for all the slices of the seeds."""
    seeds = () if given is None else _as_tuple(given)
    counts = {len(seed) if isinstance(seed, Tensor) and seed.dim() else 0 for seed in seeds}
    if len(counts) != 1 or not counts.pop():
        raise RuntimeError("grad: batched 'grad_outputs' must share a first dimension, not empty")

    def those_found(*slices: Tensor) -> list[list[Tensor]]:
        return [[] if gradient is None else [gradient] for gradient in run(slices)]

    with enable_grad():  # gradients require grad only under create_graph
        found = tinytensor.vmap(those_found, randomness="same")(*seeds)
    return [each[0] if each else None for each in found]


def backward(
    tensors: Tensors,
    grad_tensors: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Seeds = None,
    inputs: Tensors | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of every leaf, or only of `inputs`.

    `grad_tensors` weighs the outputs, and may be left out for scalars. `retain_graph` keeps the
    saved values for another pass. `create_graph` records the pass, for higher derivatives.
    """
    if grad_variables is not None:
        raise RuntimeError("backward: 'grad_variables' is now called 'grad_tensors'")
    outputs, wanted = _as_tuple(tensors), () if inputs is None else _as_tuple(inputs)
    if inputs is not None and not wanted:
        raise RuntimeError("backward: 'inputs' is empty; pass None to reach every leaf")
    roots, targets = _edges("backward", "output", outputs), _edges("backward", "input", wanted)
    seeds = _seeds("backward", outputs, grad_tensors)
    for tensor in wanted:
        if isinstance(tensor, Tensor):
            tensor.retain_grad()
    retain = create_graph if retain_graph is None else retain_graph
    outer = _running.endings  # a reentrant checkpoint runs a pass inside another
    endings = _running.endings = {} if outer is None else outer
    try:
        run_pass(BackwardPass(roots, targets, False, retain), seeds, create_graph)
    finally:
        _running.endings = outer
    for callback in endings if outer is None else ():
        callback()


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> Any:
    """The gradient of `outputs` for each of `inputs`, by name if those are a dict.

    No `.grad` changes. An input that the outputs do not depend on is an error, unless
    `allow_unused` asks for None in its place or `materialize_grads` for zeros. With
    `is_grads_batched`, each slice along the first dimension of `grad_outputs` gets a gradient of
    its own. The other arguments are as for `backward`.
    """
    if not only_inputs:
        raise NotImplementedError("grad: only_inputs=False is not supported")
    if materialize_grads and allow_unused is False:
        raise ValueError("grad: materialize_grads needs allow_unused to be True or left out")
    results, wanted = _as_tuple(outputs), _as_tuple(inputs)
    if not wanted:
        raise RuntimeError("grad: 'inputs' is empty")
    roots, targets = _edges("grad", "output", results), _edges("grad", "input", wanted)
    retain = create_graph if retain_graph is None else retain_graph

    def run(seeds: Seeds) -> list[Any]:
        walk = BackwardPass(roots, targets, True, retain)
        run_pass(walk, _seeds("grad", results, seeds), create_graph)
        return [(found := walk.captured[edge.node]) and found[edge.index] for edge in targets]

    gradients = _batched(run, grad_outputs) if is_grads_batched else run(grad_outputs)
    grads = []
    for place, (tensor, gradient) in enumerate(zip(wanted, gradients, strict=True)):
        if gradient is None and materialize_grads:
            if isinstance(tensor, GradientEdge):
                raise RuntimeError(f"grad: cannot make zeros for input {place}, which is an edge")
            gradient = tensor.new_zeros(tensor.shape, requires_grad=create_graph)
        elif gradient is None and not allow_unused:
            raise RuntimeError(
                f"grad: the outputs do not depend on input {place}; pass allow_unused=True to get "
                "None for it"
            )
        grads.append(gradient)
    return dict(zip(inputs, grads, strict=True)) if isinstance(inputs, dict) else tuple(grads)
