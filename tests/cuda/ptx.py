"""Compiles kernels with the real NVRTC, which needs no GPU, and reads their parameters."""

import collections
import hashlib
import re
from unittest import mock

from tests.cuda import emulator
from tinytensor_cuda import compiler, runtime

_import_real_cupy = runtime.import_cupy
_ENTRY = re.compile(r"\.entry (\w+)\(([^)]*)\)")
_PARAMETER = re.compile(r"\.param .*?\.[bsuf](\d+) [^\n]*?(?:\[(\d+)\])?,?$", re.MULTILINE)


def compile_together(file, expressions, target):
    source, headers = compiler.read_source(file)
    options = (*compiler.OPTIONS, f"--gpu-architecture={target}")
    with mock.patch.object(runtime, "import_cupy", _import_real_cupy):
        return runtime.compile_source(source, headers, expressions, options)


def check_parameters(file, kernels, target="compute_75"):
    """The widths that a launch packs are those that the GPU reads."""
    code, names = compile_together(file, [kernel.expression for kernel in kernels], target)
    declared = {
        name: [int(bits) // 8 * int(count or 1) for bits, count in _PARAMETER.findall(parameters)]
        for name, parameters in _ENTRY.findall(code.decode())
    }
    for kernel, name in zip(kernels, names, strict=True):
        packed = emulator.parameter_sizes(kernel)
        assert declared[name] == packed, f"{kernel.expression} takes {declared[name]}, got {packed}"


def _not_yet_passed(check, kernels, label):
    """Run `check(file, kernels)` on those that have not passed it with today's sources."""
    by_file = collections.defaultdict(dict)
    for kernel in kernels:
        facts = (compiler.read_source(kernel.file), compiler.OPTIONS, runtime.compiler_version())
        digest = hashlib.sha256(repr((*facts, label(kernel))).encode()).hexdigest()[:40]
        mark = emulator.toolchain.CACHE / f"{digest}.passed"
        if not mark.exists():
            by_file[kernel.file].setdefault(mark, kernel)
    for file, marks in by_file.items():
        check(file, list(marks.values()))
        for mark in marks:
            mark.touch()


def _check_machine_code(file, kernels):
    for target in ("sm_75", "sm_90"):
        code, _ = compile_together(file, [kernel.expression for kernel in kernels], target)
        assert code.startswith(b"\x7fELF")


def check_kernels(kernels, thorough):
    """Every instance becomes PTX. Machine code is slow, so one of each unless `thorough`."""
    _not_yet_passed(check_parameters, kernels, lambda kernel: (kernel.expression, kernel.signature))
    _not_yet_passed(
        _check_machine_code,
        kernels,
        lambda kernel: kernel.expression if thorough else kernel.expression.partition("<")[0],
    )
