"""The stand-in for NCCL must take what CuPy's module takes, which loads only beside NCCL itself."""

import inspect
import re
from pathlib import Path

import pytest

from tests.cuda.emulator import nccl

cupy = pytest.importorskip("cupy")


def test_each_function_has_the_parameters_that_cython_wrote_into_the_library():
    (library,) = Path(cupy.__file__).parents[1].glob("cupy_backends/cuda/libs/nccl.*so")
    text = library.read_bytes().decode("latin-1")
    functions = {name: getattr(nccl, name) for name in ("get_unique_id", "groupStart", "groupEnd")}
    functions["NcclCommunicator"] = nccl.NcclCommunicator
    for name, method in vars(nccl.NcclCommunicator).items():
        if name[0] != "_":
            functions[f"NcclCommunicator.{name}"] = method
    for name, function in functions.items():
        words = re.search(rf"\0{name}\((.*?)\)", text)[1].split(",")
        required = [word.split()[-1] for word in words if word and "=" not in word]
        assert required == list(inspect.signature(function).parameters), name
