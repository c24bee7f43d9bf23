"""What each operator does to names.

A rule takes the operator's name, its arguments by name, and the names of its tensors in order. It
runs before the operator does, so a mismatch stops an in-place operator before it writes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor._cext.dispatch import InPlace, Pointwise, View
from tinytensor._cext.tensor import wrap_dim
from tinytensor.contrib.named._names import Names, of_product, unified

Arguments = dict[str, Any]
Rule = Callable[[str, Arguments, list[Names]], Names]


def _dims(name: str, dim: Any, names: Names) -> list[int]:
    listed = dim if isinstance(dim, (tuple, list)) else [dim]
    return [wrap_dim(item, len(names), name) for item in listed]


def _without(names: Names, dims: list[int]) -> Names:
    return tuple(name for dim, name in enumerate(names) if dim not in dims)


def _broadcast(name: str, arguments: Arguments, names: list[Names]) -> Names:
    return unified(name, *names)


def _same(name: str, arguments: Arguments, names: list[Names]) -> Names:
    return names[0]


def _reduced(name: str, arguments: Arguments, names: list[Names]) -> Names:
    if len(names) > 1:  # as in max(input, other)
        return unified(name, *names)
    dim = arguments.get("dim")
    if arguments.get("keepdim"):
        return names[0]
    if dim is None or isinstance(dim, bool) or dim in ((), []):  # var(True) gives `unbiased` there
        return ()
    return _without(names[0], _dims(name, dim, names[0]))


def _squeezed(name: str, arguments: Arguments, names: list[Names]) -> Names:
    shape, dim = arguments["input"].shape, arguments["dim"]
    dims = dim if isinstance(dim, range) else _dims(name, dim, names[0])
    return _without(names[0], [dim for dim, size in enumerate(shape) if size == 1 and dim in dims])


def _with_new_dim(name: str, arguments: Arguments, names: list[Names]) -> Names:
    common = unified(name, *names)
    dim = wrap_dim(arguments["dim"], len(common) + 1, name)
    return (*common[:dim], None, *common[dim:])


def _swapped(name: str, arguments: Arguments, names: list[Names]) -> Names:
    first, second = _dims(name, list(arguments.values())[1:], names[0])
    swap = {first: second, second: first}
    return tuple(names[0][swap.get(dim, dim)] for dim in range(len(names[0])))


def _permuted(name: str, arguments: Arguments, names: list[Names]) -> Names:
    return tuple(names[0][dim] for dim in _dims(name, arguments["dims"], names[0]))


def _moved(name: str, arguments: Arguments, names: list[Names]) -> Names:
    sources, goals = (_dims(name, arguments[role], names[0]) for role in ("source", "destination"))
    result = list(_without(names[0], sources))
    for goal, source in sorted(zip(goals, sources, strict=False)):
        result.insert(goal, names[0][source])
    return tuple(result)


def _expanded(name: str, arguments: Arguments, names: list[Names]) -> Names:
    return (None,) * (len(arguments["size"]) - len(names[0])) + names[0]


def _multiplied(name: str, arguments: Arguments, names: list[Names]) -> Names:
    return of_product(name, *names) if all(names) else ()  # the operator refuses a 0-d tensor


def _multiplied_and_added(name: str, arguments: Arguments, names: list[Names]) -> Names:
    return unified(name, names[0], _multiplied(name, arguments, names[1:]))


def _linear(name: str, arguments: Arguments, names: list[Names]) -> Names:
    return unified(name, _multiplied(name, arguments, [names[0], names[1][::-1]]), *names[2:])


_LISTS: dict[Rule, str] = {
    _broadcast: """
        allclose angle cat celu conj conj_physical copy elu equal fill float_power hardsigmoid
        hardswish hardtanh imag isclose isfinite isinf isreal leaky_relu mish positive real relu
        relu6 rsub selu silu softsign tanhshrink threshold where
        binary_cross_entropy binary_cross_entropy_with_logits huber_loss l1_loss mse_loss
        smooth_l1_loss expand_as
    """,
    _same: """
        argsort bernoulli bfloat16 bool byte cdouble cfloat char chunk clone contiguous cpu cummax
        cummin cumprod cumsum detach diff double dropout empty_like flip float full_like glu half
        index_fill index_select int layer_norm log_softmax logcumsumexp long narrow normal
        normalize ones_like rand_like randn_like rms_norm roll short softmax softmin sort split
        tensor_split to topk tril triu type_as uniform zero zeros_like
    """,
    _reduced: """
        all amax amin aminmax any argmax argmin count_nonzero kthvalue logsumexp max mean median min
        mode nanmean nanmedian nansum norm prod select std std_mean sum unbind var var_mean
        linalg_norm linalg_vector_norm
    """,
    _squeezed: "squeeze",
    _with_new_dim: "stack unsqueeze",
    _swapped: "swapaxes transpose",
    _permuted: "permute",
    _moved: "movedim",
    _expanded: "expand",
    lambda name, arguments, names: names[0][::-1]: "t",
    _multiplied: "bmm dot matmul mm mv",
    _multiplied_and_added: "addmm addmv baddbmm",
    _linear: "linear",
}
_RULES = {name: rule for rule, listed in _LISTS.items() for name in listed.split()}


def rule_for(operator: Any) -> Rule | None:
    inner = operator.inner if isinstance(operator, InPlace) else operator
    if isinstance(inner, Pointwise):
        return _broadcast
    if inner is not operator and isinstance(inner, View):
        return None  # it would reshape a tensor that others may hold under the old names
    return _RULES.get(getattr(inner, "name", "").removesuffix("_"))
