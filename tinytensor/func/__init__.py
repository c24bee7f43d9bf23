"""Function transforms: `grad`, `vmap`, `jvp` and what is built of them, in any nesting.

Start reading at `_levels.py`.
"""

from tinytensor._lazy import offer as _offer
from tinytensor.func._derivatives import grad, grad_and_value, jvp, linearize, vjp
from tinytensor.func._jacobians import hessian, jacfwd, jacrev
from tinytensor.func._levels import debug_unwrap
from tinytensor.func._vmap import vmap

_FOR_MODULES = ("functional_call", "replace_all_batch_norm_modules_", "stack_module_state")

__all__ = [
    "debug_unwrap",
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "replace_all_batch_norm_modules_",
    "stack_module_state",
    "vjp",
    "vmap",
]

_offer(globals(), names=dict.fromkeys(_FOR_MODULES, "tinytensor.func._modules"))
