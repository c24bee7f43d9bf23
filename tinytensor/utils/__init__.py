"""Tools around a model. Each package here loads on first use."""

from tinytensor._lazy import offer as _offer

_offer(
    globals(),
    modules=("_pytree", "checkpoint", "data", "dlpack", "flop_counter", "hooks", "tensorboard"),
)
