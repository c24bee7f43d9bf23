"""Random operators under `vmap`, whose `randomness` says whether the examples share their draws."""

from __future__ import annotations

from typing import Any, NamedTuple

from tinytensor.func._batch_rules import BatchCall, alike, pointwise, same_shapes
from tinytensor.operators._tables import FUNCTIONS


class Shared(NamedTuple):
    """A result without a batch dimension."""

    value: Any


def draw(call: BatchCall) -> Any:
    name, randomness = call.operator.name, call.level.randomness
    if randomness == "error":
        raise RuntimeError(
            f"{name}: draws random numbers under vmap; pass randomness='different' for a draw for "
            "each example, or 'same' for one that they share"
        )
    if call.writes and (randomness == "different" or any(map(call.is_batched, call.tensors))):
        call.level.check_target(call)
    return _same(call) if randomness == "same" else _different(call)


def _same(call: BatchCall) -> Any:
    # The first argument of these only lends its shape.
    is_model = call.writes or call.name.endswith("_like") or call.arguments.get("p") is not None
    if any(map(call.is_batched, call.tensors[is_model:])):
        raise RuntimeError(
            f"{call.operator.name}: with randomness='same', the parameters of a distribution "
            "cannot differ between examples"
        )
    model = call.values[0]
    if not (is_model and call.is_batched(model)):
        return Shared(call.run())
    blank = FUNCTIONS["empty"](model.shape, dtype=model.dtype, device=model.device)
    drawn = call.run(input=blank)
    return model.value.copy_(drawn) if call.writes else Shared(drawn)


def _different(call: BatchCall) -> Any:
    arguments = call.arguments
    if call.name == "randperm":
        return FUNCTIONS["stack"]([call.run() for _ in range(call.size or 1)])[: call.size]
    if call.name == "randint" or not call.tensors:
        name = "high" if arguments["size"] is None and call.name == "randint" else "size"
        if not isinstance(arguments[name], (tuple, list)):
            return call.run()  # which raises
        return call.run(**{name: (call.size, *arguments[name])})
    if call.name.endswith("_like"):
        return alike(call, **arguments)
    if call.name == "multinomial":
        weights = arguments["input"]
        if weights.ndim not in (1, 2):
            return NotImplemented
        drawn = call.run(input=call.spread(weights).flatten(0, -2))
        return drawn.view(call.size, *weights.shape[:-1], drawn.size(-1))
    if call.writes:
        return pointwise(call)
    return same_shapes(call)
