"""Tensors that keep their elements somewhere else: sparse, nested, quantized and batched ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from tinytensor._cext.dispatch import Operator, install_hollow_handler
from tinytensor._cext.tensor import install_hollow_class, new_hollow
from tinytensor._tensor import Tensor

if TYPE_CHECKING:
    from collections.abc import Sequence

    from typing_extensions import Self

    from tinytensor._cext.dtypes import DType


class Hollow(Tensor):
    """Has a shape, a dtype, a device and a place on the tape, but no elements for a kernel to read.

    A subclass keeps ordinary tensors in its attributes, and `_handle` does each operator on those.
    An alias, such as the one that the tape saves, gets a shallow copy of the attributes.
    """

    _kind = "hollow"  # for messages
    _priority = 0  # among the hollow arguments of a call, the first with the highest handles it

    @classmethod
    def _blank(cls, shape: Sequence[int], dtype: DType, backend: Any) -> Self:
        """A leaf of this class with no attributes yet. `backend` is a tensor's `_backend`."""
        return new_hollow(cls, shape, dtype, backend)

    def _handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result of a call that has this tensor among its arguments.

        It may call operators on the tensors inside, `operator.decompose` a composite, or
        `operator.run_plainly` one that was written for this class.
        """
        raise NotImplementedError(f"{operator.name}: does not take {self._kind} tensors")

    def _refuse(self, name: str) -> NoReturn:
        raise RuntimeError(f"{name}: a {self._kind} tensor has no dense storage")

    def _alias_as(self, cls: Any, *, own_counter: bool = False) -> Any:
        if not issubclass(cls, Hollow):
            raise TypeError(f"a {self._kind} tensor cannot be seen as a {cls.__name__}")
        twin = super()._alias_as(cls, own_counter=own_counter)
        twin._take_attributes(self)
        return twin

    def _become(self, other: Any) -> None:
        if type(other) is not type(self):
            raise RuntimeError(f"a {self._kind} tensor cannot become one of another kind in place")
        super()._become(other)
        self._take_attributes(other)

    def _take_attributes(self, other: Hollow) -> None:
        marks = ("_is_param", "_is_buffer")  # these belong to the object, not to its value
        vars(self).update({name: item for name, item in vars(other).items() if name not in marks})


def _refuser(name: str) -> Any:
    return lambda self, *args, **kwargs: self._refuse(name)


# What reads memory without being an operator. A subclass overrides those that it can answer.
for _name in """__array__ __deepcopy__ __dlpack__ __reduce__ _typed_storage data_ptr is_contiguous
    numpy share_memory_ storage storage_offset stride untyped_storage""".split():  # noqa: SIM905
    setattr(Hollow, _name, _refuser(_name))


def _run_handler(operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    chosen = None
    for argument in (*args, *kwargs.values()):
        for value in argument if isinstance(argument, (tuple, list)) else (argument,):
            if isinstance(value, Hollow) and (chosen is None or value._priority > chosen._priority):
                chosen = value
    assert chosen is not None
    return chosen._handle(operator, args, kwargs)


install_hollow_class(Hollow)
install_hollow_handler(Hollow, _run_handler)
