"""The calls that the fuzzer starts from: those of tests/table and extensions.py, and guesses."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable

import numpy as np

import tinytensor as tt
from tests.fuzz import extensions
from tests.fuzz.mutations import Plan, planned
from tests.harness import rows
from tests.harness.bridge import translate
from tinytensor._intercept import Handler

MATRIX = Plan(np.arange(12), (3, 4), tt.float32)
LEFT_OUT = {"cuda", "from_file"}  # one loads a GPU's driver, and one makes its file longer


@dataclasses.dataclass
class Seed:
    name: str
    function: Callable
    args: tuple
    kwargs: dict

    @functools.cached_property
    def defaults(self):
        """The optional parameters that the call leaves out."""
        return {
            parameter.name: parameter.default
            for parameter in parameters_of(self.function)[len(self.args) :]
            if parameter.default is not parameter.empty and parameter.name not in self.kwargs
        }


def parameters_of(function):
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


class Recorder(Handler):
    """Collects the calls of public operators, whose arguments a row's lambda may hide."""

    def __init__(self):
        self.seeds = []

    def handle(self, operator, args, kwargs):
        if id(operator) in public_operators() and len(self.seeds) < 4:
            self.seeds.append(Seed(operator.name, operator, *planned((args, kwargs))))
        return operator(*args, **kwargs)


@functools.cache
def public_operators():
    return {id(operator) for operator in rows.declared_operators().values()}


def from_row(row):
    seeds = []
    for sample in row.samples:
        args, kwargs = translate(sample.build(row.usual_dtype))
        plans = planned((args, kwargs))
        with Recorder() as recorder, contextlib.suppress(Exception):
            row.function(tt, *args, **kwargs)
        function = rows.find(tt, row.target) if row.target else None
        if not callable(function):
            function = functools.partial(row.function, tt)
            seeds += recorder.seeds
        seeds.append(Seed(row.name, function, *plans))
        if in_place := getattr(tt.Tensor, f"{row.name}_", None):
            seeds.append(Seed(f"{row.name}_", in_place, *plans))
    return seeds


def guessed(name, function):
    """Calls with a matrix first, and as many more arguments as the function might need."""
    needed = sum(parameter.default is parameter.empty for parameter in parameters_of(function))
    counts = [needed - 1] if needed else range(3)
    return [Seed(name, function, (MATRIX, *[x] * n), {}) for n in counts for x in (MATRIX, 2, [2])]


def on_storage(name):
    return lambda tensor, *args: getattr(tensor.untyped_storage(), name)(*args)


def storage_seeds(name):
    tails = ((), (2,), (slice(1, 9),), (2, 2), (tt.float32,))
    return [Seed(f"UntypedStorage.{name}", on_storage(name), (MATRIX, *x), {}) for x in tails]


def extension_seeds(family):
    return [
        Seed(f"{family.__name__}[{number}]", function, planned(args), {})
        for number, (function, args) in enumerate(extensions.calls_of(family))
    ]


def public_functions(owner):
    names = [name for name in dir(owner) if name[0] != "_" or name.endswith("item__")]
    members = {name: getattr(owner, name) for name in names if name not in LEFT_OUT}
    return {
        name: member
        for name, member in members.items()
        if callable(member) and not isinstance(member, type)
    }


@functools.cache
def targets():
    """`{name: a function that makes its seeds}`. Making them runs operators, so children do it."""
    found, covered = {}, set()
    for number, (family, row) in enumerate(rows.load()):
        if row.name in LEFT_OUT:
            continue
        name = f"{family}-{row.name}"
        found[f"{name}-{number}" if name in found else name] = functools.partial(from_row, row)
        covered |= {row.target, f"Tensor.{row.name}", f"Tensor.{row.name}_"}
    functions = rows.declared_operators()
    for place in ("Tensor", "nn.functional", "nn.init", "linalg", "fft", "special"):
        members = public_functions(rows.find(tt, place))
        functions |= {f"{place}.{name}": member for name, member in members.items()}
    for name, function in functions.items():
        if name not in covered and name.rpartition(".")[2] not in LEFT_OUT:
            found[name] = functools.partial(guessed, name, function)
    for name in public_functions(tt.UntypedStorage):
        found[f"UntypedStorage.{name}"] = functools.partial(storage_seeds, name)
    for family in extensions.FAMILIES:  # each has many calls, so it counts as twelve targets
        for turn in range(12):
            found[f"{family.__name__}-{turn}"] = functools.partial(extension_seeds, family)
    return found
