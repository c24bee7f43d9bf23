"""The named tuples that operators with several results return."""

from __future__ import annotations

from operator import itemgetter
from typing import Any, ClassVar

from tinytensor._tensor import Tensor


class _Results(tuple[Tensor, ...]):
    """Made from one iterable, as a tuple is. It prints with PyTorch's spelling."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        items = ",\n".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"torch.return_types.{type(self).__name__}(\n{items})"


def _define(name: str, *fields: str) -> Any:
    members = {field: property(itemgetter(place)) for place, field in enumerate(fields)}
    header = {"__slots__": (), "__module__": __name__, "_fields": fields, "__match_args__": fields}
    return type(name, (_Results,), header | members)


aminmax = _define("aminmax", "min", "max")
cummax = _define("cummax", "values", "indices")
cummin = _define("cummin", "values", "indices")
frexp = _define("frexp", "mantissa", "exponent")
histogram = _define("histogram", "hist", "bin_edges")
histogramdd = _define("histogramdd", "hist", "bin_edges")
kthvalue = _define("kthvalue", "values", "indices")
max = _define("max", "values", "indices")
median = _define("median", "values", "indices")
min = _define("min", "values", "indices")
mode = _define("mode", "values", "indices")
nanmedian = _define("nanmedian", "values", "indices")
sort = _define("sort", "values", "indices")
topk = _define("topk", "values", "indices")
