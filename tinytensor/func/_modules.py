"""Modules as pure functions of their parameters, which is what the transforms take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn.modules.batchnorm import _BatchNorm
from tinytensor.nn.modules.module import Module
from tinytensor.nn.utils import stateless
from tinytensor.operators._tables import FUNCTIONS

State = dict[str, Tensor]


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: State | Sequence[State],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """`module(*args, **kwargs)`, with the tensors at the dicts' paths replaced for that one call.

    With `tie_weights`, tied tensors stay tied. With `strict`, the paths must be exactly its own.
    """
    given: Any = parameter_and_buffer_dicts
    if not isinstance(given, Mapping):
        if not isinstance(given, Sequence) or not all(isinstance(d, Mapping) for d in given):
            raise ValueError("functional_call: expected a dict of tensors, or a sequence of dicts")
        paths = [path for part in given for path in part]
        if len(set(paths)) < len(paths):
            repeated = sorted({path for path in paths if paths.count(path) > 1})
            raise ValueError(f"functional_call: several dicts have {repeated}")
        given = {path: tensor for part in given for path, tensor in part.items()}
    return stateless.functional_call(
        module, given, args, kwargs, tie_weights=tie_weights, strict=strict
    )


def stack_module_state(models: Sequence[Module]) -> tuple[State, State]:
    """The parameters and the buffers of alike models, stacked so that `vmap` runs them as one.

    The stacked parameters are new leaves, which an optimizer can train.
    """
    if not len(models):
        raise RuntimeError("stack_module_state: needs at least one model")
    if len({(type(model), model.training) for model in models}) > 1:
        raise RuntimeError("stack_module_state: the models must share a class and a training mode")
    parameters = _stacked([dict(model.named_parameters()) for model in models])
    return parameters, _stacked([dict(model.named_buffers()) for model in models])


def _stacked(states: list[State]) -> State:
    if any(state.keys() != states[0].keys() for state in states):
        raise RuntimeError("stack_module_state: the models' tensors have different names")
    stacks = {}
    for path in states[0]:
        tensors = [state[path] for state in states]
        if len({tensor.requires_grad for tensor in tensors}) > 1:
            raise RuntimeError(f"stack_module_state: {path!r} requires grad in only some models")
        stack = FUNCTIONS["stack"]([tensor.detach() for tensor in tensors])
        stacks[path] = stack.requires_grad_(tensors[0].requires_grad)
    return stacks


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Make each batch norm in `root` keep no running statistics, which `vmap` could not update."""
    for module in root.modules():
        if isinstance(module, _BatchNorm) and module.track_running_stats:
            module.track_running_stats = False
            for name in ("running_mean", "running_var", "num_batches_tracked"):
                setattr(module, name, None)
    return root
