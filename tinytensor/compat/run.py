"""Runs a script or module as Python itself would, with `torch` as an alias of tinytensor."""

from __future__ import annotations

import builtins
import io
import os
import runpy
import sys
from types import ModuleType

from tinytensor import _launch
from tinytensor.compat.alias import as_torch


def _run_file(path: str) -> None:
    """Unlike `runpy`, leave the script as `__main__`: its threads and exit hooks may outlive it."""
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        sys.exit(f"run: cannot open {path}: {error.strerror}")
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=path, __builtins__=builtins, __cached__=None)
    exec(compile(source, path, "exec", dont_inherit=True), vars(main))


def _hide_own_frames(error: BaseException) -> None:
    """Have the traceback of `error` start in the user's program."""
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_globals["__name__"] in (__name__, "runpy"):
        trace = trace.tb_next
    report = sys.excepthook
    sys.excepthook = lambda kind, value, _: report(kind, value.with_traceback(trace), trace)


def run(target: str, arguments: list[str], *, is_module: bool) -> None:
    """Run the program. Its exception or exit status passes through."""
    as_torch()
    sys.argv = [target, *arguments]
    job = None
    if _launch.announced() or _launch.has_peers():
        from tinytensor.distributed import _job

        job = _job.enter_as_rank()
    try:
        if is_module:
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        elif os.path.isdir(target) or target.endswith((".zip", ".pyz", ".pyc")):
            runpy.run_path(target, run_name="__main__")
        else:
            _run_file(os.path.abspath(target))
    except BaseException as error:
        if job is not None and isinstance(error, SystemExit):
            job.note_exit(error.code)
        _hide_own_frames(error)
        raise
