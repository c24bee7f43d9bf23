"""The decorators that declare an operator. All of its forms derive from that one declaration.

    @composite()    written in other operators, so it needs no gradient rule and no kernel
    @primitive()    calls the back end, and has gradient rules
    @pointwise()    a primitive whose body returns `kernel(name, *operands)`
    @view()         a primitive that returns new geometry over its input's memory
    @mutating()     a primitive that writes to its first argument and returns it
    @fused()        a composite that a back end may replace with one kernel

Each takes `forms`, the places where the operator appears; `aliases`, its other names there; and
`name`, if that is not the function's own. A name that starts with `_` has no forms by default.
Every operator takes `out=`. `_cext/signature.pyx` says how annotations check the arguments, and
`_cext/recording.pyx` what a gradient rule may ask for.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, Protocol, TypeVar

from tinytensor._cext import dispatch
from tinytensor._cext.pointwise import Promotion
from tinytensor._tensor import Tensor
from tinytensor.operators._tables import FUNCTIONS, METHODS, NN_FUNCTIONS, PROPERTIES, publish

Ints = Sequence[int]
StrictBool = bool

# Where an operator appears; combine them with `|`. Plain ints, as an enum would slow the import.
Form = int
HIDDEN = 0
FUNCTION = 1  # tinytensor.name(x)
METHOD = 2  # x.name()
PROPERTY = 4  # x.name
NN = 8  # tinytensor.nn.functional.name(x)
IN_PLACE = 16  # x.name_()
IN_PLACE_FUNCTION = 32  # name_(x), wherever the function is

COMMON, TO_FLOAT, COMPARE = Promotion.COMMON, Promotion.TO_FLOAT, Promotion.COMPARE
LOGICAL, TO_REAL, MASKED = Promotion.LOGICAL, Promotion.TO_REAL, Promotion.MASKED

# The kinds of dtype that a pointwise operator accepts; combine them with `|`.
BOOLS, INTEGERS, FLOATS, COMPLEXES = 1, 2, 4, 8
REALS = BOOLS | INTEGERS | FLOATS
NUMBERS = INTEGERS | FLOATS | COMPLEXES

_P = ParamSpec("_P")
_R = TypeVar("_R", covariant=True)
_Rule = Callable[..., Any]


class Declared(Protocol[_P, _R]):
    """What a decorator returns, as a type checker should see it."""

    name: str

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...
    def decompose(self, *args: Any, **kwargs: Any) -> _R: ...
    def bind(self, *args: Any, **kwargs: Any) -> dict[str, Any]: ...
    def gradient(self, rule: _Rule | None = None, /, **rules: _Rule | None) -> Any: ...
    def joint_gradient(self, *parameters: str) -> Callable[[_Rule], None]: ...


class _Decorator(Protocol):
    def __call__(self, function: Callable[_P, _R], /) -> Declared[_P, _R]: ...


def _publish(operator: dispatch.Operator, forms: Form, name: str) -> None:
    places = {FUNCTION: FUNCTIONS, NN: NN_FUNCTIONS, METHOD: METHODS, PROPERTY: PROPERTIES}
    for form, table in places.items():
        if form & forms:
            publish(table, name, operator)


def _declarer(
    make: Callable[[str, Any], dispatch.Operator],
    usual: Form,
    forms: Form | None,
    aliases: Sequence[str],
    name: str | None,
) -> Any:
    def declare(function: Any) -> dispatch.Operator:
        own_name = name or function.__name__
        operator = make(own_name, function)
        chosen = forms if forms is not None else HIDDEN if own_name.startswith("_") else usual
        written = METHOD if chosen & IN_PLACE else HIDDEN
        if chosen & IN_PLACE_FUNCTION:
            written |= chosen & (FUNCTION | NN)
        in_place = dispatch.InPlace(own_name + "_", operator) if written else None
        for spelling in (own_name, *aliases):
            _publish(operator, chosen, spelling)
            if in_place is not None:
                _publish(in_place, written, spelling + "_")
        return operator

    return declare


def composite(
    forms: Form | None = None, *, aliases: Sequence[str] = (), name: str | None = None
) -> _Decorator:
    return _declarer(dispatch.Operator, FUNCTION | METHOD, forms, aliases, name)


def primitive(
    forms: Form | None = None,
    *,
    aliases: Sequence[str] = (),
    name: str | None = None,
    results: Sequence[str] = ("result",),
    outputs: int = 1,
    mixes_devices: bool = False,
) -> _Decorator:
    """`results` names a tuple's items for the rules. The first `outputs` have gradients; -1: all.

    With `outputs` other than 1, a rule's `grad` is a list with None for each unused result.
    """

    def make(name: str, function: Any) -> dispatch.Operator:
        return dispatch.Primitive(
            name, function, results=results, outputs=outputs, mixes_devices=mixes_devices
        )

    return _declarer(make, FUNCTION | METHOD, forms, aliases, name)


def pointwise(
    promote: Promotion = COMMON,
    forms: Form | None = None,
    *,
    accepts: int = REALS | COMPLEXES,
    aliases: Sequence[str] = (),
    name: str | None = None,
) -> _Decorator:
    def make(name: str, function: Any) -> dispatch.Operator:
        return dispatch.Pointwise(name, function, promote, accepts)

    return _declarer(make, FUNCTION | METHOD | IN_PLACE, forms, aliases, name)


def view(
    forms: Form | None = None,
    *,
    aliases: Sequence[str] = (),
    name: str | None = None,
    outputs: int = 1,
) -> _Decorator:
    """The in-place form of a view, such as `t_`, changes the geometry of the tensor itself."""

    def make(name: str, function: Any) -> dispatch.Operator:
        return dispatch.View(name, function, outputs=outputs)

    return _declarer(make, FUNCTION | METHOD, forms, aliases, name)


def mutating(
    forms: Form | None = None,
    *,
    aliases: Sequence[str] = (),
    name: str | None = None,
    uniform: bool = False,
    mixes_devices: bool = False,
) -> _Decorator:
    """The body must check everything before it writes. `uniform` lets it fill an expanded view."""

    def make(name: str, function: Any) -> dispatch.Operator:
        inner = dispatch.Primitive(name, function, mixes_devices=mixes_devices)
        return dispatch.InPlace(name, inner, mutates=True, uniform=uniform)

    return _declarer(make, METHOD, forms, aliases, name)


def fused(
    *, results: Sequence[str] = ("result",), outputs: int = 1, writes: Sequence[str] = ()
) -> _Decorator:
    """A private operator: a public composite checks the arguments and then calls it.

    Its kernel is `backend.kernels[name]`, without the underscore. `writes` names the arguments that
    it updates in place. `results` and `outputs` are as for `primitive`.
    """

    def make(name: str, function: Any) -> dispatch.Operator:
        return dispatch.Fused(name, function, results=results, outputs=outputs, writes=writes)

    return _declarer(make, HIDDEN, None, (), None)


def infix(symbol: str, operator: Any, *, reflects: bool = True) -> None:
    """Put an operator behind `__symbol__`, and where they exist `__rsymbol__` and `__isymbol__`."""
    setattr(Tensor, f"__{symbol}__", dispatch.Infix(operator))
    if reflects:
        setattr(Tensor, f"__r{symbol}__", dispatch.Infix(operator, True))
        if in_place := METHODS.get(operator.name + "_"):
            setattr(Tensor, f"__i{symbol}__", dispatch.Infix(in_place))
