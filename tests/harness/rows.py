"""A row of the operator table, and how its name leads to something that can be called."""

import contextlib
import functools
import importlib
import pkgutil

import torch

from tests import table
from tinytensor._cext.dispatch import Operator
from tinytensor.operators import _tables, declare

INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
COMPLEXES = (torch.complex64, torch.complex128)
REALS = (torch.bool, *INTEGERS, *FLOATS)
ALL = (*REALS, *COMPLEXES)

SKIPPABLE = {
    *("strides", "aliasing", "layouts", "empty", "scalar", "rejected_dtypes", "complex_grad"),
    *("method", "in_place", "out", "aliases", "reference", "meta"),
}


def find(lib, name):
    return functools.reduce(getattr, name.split("."), lib)


def in_pytorch(name):
    """Whether PyTorch has a function, method or property of this dotted name."""
    try:
        found = find(torch, name)
    except AttributeError:
        return False
    return name.startswith("Tensor.") or (callable(found) and not isinstance(found, type))


def full_name(name):
    """A bare name means the function if there is one, and otherwise the method."""
    return name if "." in name or in_pytorch(name) else f"Tensor.{name}"


def caller(name):
    """`function(lib, *args, **kwargs)` for a full name."""

    def function(lib, *args, **kwargs):
        if not name.startswith("Tensor."):
            return find(lib, name)(*args, **kwargs)
        member = getattr(args[0], name.removeprefix("Tensor."))
        return member(*args[1:], **kwargs) if callable(member) else member

    return function


def declared_operators():
    """Every public operator of tinytensor by its full name."""
    _tables.load_all()
    tables = {
        "": declare.FUNCTIONS,
        "nn.functional.": declare.NN_FUNCTIONS,
        "Tensor.": declare.METHODS | declare.PROPERTIES,
    }
    for package in ("linalg", "fft", "special", "signal.windows"):
        with contextlib.suppress(ModuleNotFoundError):
            members = vars(importlib.import_module(f"tinytensor.{package}")).items()
            tables[f"{package}."] = {k: v for k, v in members if isinstance(v, Operator)}
    return {
        place + name: operator
        for place, operators in tables.items()
        for name, operator in operators.items()
        if not name.startswith("_") or name.endswith("__")
    }


class Row:
    """One operator, its samples and its flags. docs/operator-table.md describes each."""

    def __init__(
        self,
        operator,
        *samples,
        bad=(),
        name=None,
        covers=(),
        dtypes=ALL,
        tolerance=1,
        grad=2,
        random=False,
        values=True,
        dynamic=False,
        kernel=False,
        skip=None,
    ):
        named = isinstance(operator, str)
        assert named or name or covers, "a row with a lambda needs `name` or `covers`"
        assert samples, f"{name or operator} has no sample"
        self.target = full_name(operator) if named else None
        self.function = caller(self.target) if named else operator
        self.covers = [*([operator] if named else []), *covers]
        self.name = name or self.covers[0]
        self.samples, self.bad, self.dtypes = samples, bad, tuple(dtypes)
        self.tolerance, self.grad, self.values = tolerance, int(grad), values
        self.random, self.dynamic, self.kernel = random, dynamic, kernel
        self.skip = skip or {}
        assert self.skip.keys() <= SKIPPABLE, f"{self.name} can skip only {sorted(SKIPPABLE)}"

    @property
    def usual_dtype(self):
        return torch.float32 if torch.float32 in self.dtypes else self.dtypes[-1]

    def operators(self, declared):
        """The declared operators that this row tests. A bare name covers function and method."""
        names = [spelling for name in self.covers for spelling in (name, f"Tensor.{name}")]
        return [declared[name] for name in names if name in declared]

    def reaches_back_end(self, declared):
        """Whether a primitive or a kernel is tested here, and not only a composite of others."""
        return self.kernel or any(not item.is_composite for item in self.operators(declared))


@functools.cache
def load(*families):
    """`(family, row)` for each row of these files of the table, or of all."""
    families = families or [module.name for module in pkgutil.iter_modules(table.__path__)]
    return [
        (family, row)
        for family in families
        if not family.startswith("_")
        for row in importlib.import_module(f"{table.__name__}.{family}").ROWS
    ]
