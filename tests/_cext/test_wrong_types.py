"""No public call crashes the interpreter, whichever of its arguments is nonsense.

The calls run in a child process, which is this file as a program.
"""

import contextlib
import inspect
import io
import subprocess
import sys
import warnings

import tinytensor as tt
from tinytensor.nn import functional

# These change settings of the whole process.
SKIPPED = ("set_", "seed", "manual_seed")


def plausible(parameter):
    """A value that is likely to get past the checks on this parameter."""
    annotation = str(parameter.annotation).removesuffix(" | None")
    if parameter.name in ("index", "indices", "target"):
        return tt.zeros(2, 2, dtype=tt.int64)
    if parameter.name in ("mask", "condition"):
        return tt.ones(2, 2, dtype=tt.bool)
    simple = {"int": 1, "float": 0.5, "Number": 1, "Ints": (2, 2), "bool": False, "DType": tt.int8}
    if annotation == "Sequence[Tensor]":
        return [tt.ones(2, 2)]
    return simple[annotation] if annotation in simple else tt.ones(2, 2)


NONSENSE = {
    "None": lambda: None,
    "text": lambda: "text",
    "an object": object,
    "a class": lambda: tt.Tensor,
    "[None]": lambda: [None],
    "()": tuple,
    "-1": lambda: -1,
    "2**70": lambda: 2**70,
    "nan": lambda: float("nan"),
    "an empty tensor": lambda: tt.ones(0),
    "a 0-d tensor": lambda: tt.tensor(True),
    "a meta tensor": lambda: tt.ones(2, 2, device="meta"),
}


def public_callables():
    """Each with a name, and with whether it is a method."""
    for owner in (tt, functional, tt.autograd, tt.Tensor):
        for name in dir(owner):
            is_private = name.startswith("_") and not (owner is tt.Tensor and name.endswith("__"))
            if not is_private and (owner is tt.Tensor or not name.startswith(SKIPPED)):
                member = getattr(owner, name)
                if callable(member) and member is not getattr(object, name, None):
                    yield f"{owner.__name__}.{name}", member


def parameters_of(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        found = inspect.signature(lambda first, second=None, /: None).parameters.values()
    return [parameter for parameter in found if parameter.kind != parameter.VAR_KEYWORD]


def call_with(function, parameters, odd_one, value):
    args, kwargs = [], {}
    for parameter in parameters:
        if parameter is not odd_one and parameter.default is not parameter.empty:
            continue
        given = value if parameter is odd_one else plausible(parameter)
        is_optional = parameter.default is not parameter.empty
        if parameter.kind == parameter.KEYWORD_ONLY or (
            is_optional and parameter.kind != parameter.POSITIONAL_ONLY
        ):
            kwargs[parameter.name] = given
        else:
            args.append(given)
    function(*args, **kwargs)


def attempts():
    for name, function in public_callables():
        parameters = parameters_of(function)
        for parameter in parameters:
            for label, make in NONSENSE.items():
                yield (
                    f"{name}({parameter.name}={label})",
                    call_with,
                    (function, parameters, parameter, make()),
                )
    for name in ("data", "grad", "requires_grad", "real", "shape"):
        for label, make in NONSENSE.items():
            yield f"x.{name} = {label}", setattr, (tt.ones(2), name, make())


def main():
    warnings.simplefilter("ignore")
    for label, function, args in attempts():
        print(label, flush=True)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                function(*args)
        except SystemError:
            raise
        except Exception:
            pass


def test_nonsense_arguments_never_crash(tmp_path):
    child = subprocess.run(  # `save` writes a file, where it is given a text for a path
        [sys.executable, __file__], capture_output=True, text=True, timeout=120, cwd=tmp_path
    )
    calls = child.stdout.splitlines()
    assert child.returncode == 0, f"{calls[-1:]} ended the process\n{child.stderr}"
    assert len(calls) > 10_000


if __name__ == "__main__":
    main()
