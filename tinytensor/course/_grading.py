"""Runs one exercise's check in a process of its own, so that no mistake can stop the others."""

from __future__ import annotations

import contextlib
import errno
import faulthandler
import importlib.util
import json
import multiprocessing
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

import tinytensor
from tinytensor.course._checks import Wrong, trial
from tinytensor.course._lessons import STUBS, Exercise, Lesson

_MOST_OUTPUT = 64 << 20  # bytes in a file: an endless loop may print
_MOST_MEMORY = 4 << 30  # bytes: or it may append to a list
_BUILD_SECONDS = 300


class Mark(NamedTuple):
    status: str  # passed, todo, failed, error, crashed or timeout
    message: str


def _compile(source: Path, builds: Path) -> None:
    """Build a student's Cython file in `builds`, unless an earlier exercise has tried."""
    log = builds / f"{source.stem}.log"
    if not log.exists():
        for package in ("Cython", "setuptools"):
            if importlib.util.find_spec(package) is None:
                raise Wrong(
                    f'this lesson needs {package}: run `pip install ".[course]"` in a clone of '
                    "tinytensor"
                )
        shutil.copyfile(source, builds / source.name)
        command = [sys.executable, "-m", "Cython.Build.Cythonize", "-3", "-q", "-i", source.name]
        done = subprocess.run(command, cwd=builds, capture_output=True, timeout=_BUILD_SECONDS)
        log.write_bytes(done.stderr.partition(b"Traceback (most recent")[0] or done.stderr)
    if not (builds / (source.stem + sysconfig.get_config_var("EXT_SUFFIX"))).exists():
        errors = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        raise Wrong("\n".join([f"{source.name} does not compile:", *errors[:25]]))


def _prepare(directory: Path, lesson: Lesson, builds: Path) -> None:
    """Let `import` find the student's files for a lesson."""
    for stub in sorted(STUBS.glob(f"ex{lesson.number}_*")):
        if not (directory / stub.name).is_file():
            raise Wrong(f"{stub.name} is missing; the command `start` hands it out again")
        if stub.suffix == ".pyx":
            _compile(directory / stub.name, builds)
    sys.path[:0] = [str(builds), str(directory)]
    sys.dont_write_bytecode = True  # a cache goes by whole seconds, so it could miss a quick edit


def _is_students(filename: str) -> bool:
    return re.match(r"ex\d+_", Path(filename).name) is not None


def _own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [f for f in traceback.extract_tb(error.__traceback__) if _is_students(f.filename)]


def _explain(error: BaseException) -> Mark:
    """The mark for an exception, with the student's part of the traceback."""
    origin = error  # the library, or a check, may have put an exception in other words
    while not (own := _own_frames(origin)) and origin.__context__ is not None:
        origin = origin.__context__
    if type(origin) is NotImplementedError and not origin.args and own:
        name = own[-1].name.rpartition(".")[2]
        return Mark("todo", f"write {name} in {Path(own[-1].filename).name}")
    lines = [f"{Path(f.filename).name}, line {f.lineno}: {f.line}" for f in own[-3:]]
    if isinstance(error, Wrong):
        return Mark("failed", "\n".join([*lines, str(error)]))
    lines.append("".join(traceback.format_exception_only(error)).rstrip())
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.EFBIG:
        lines.append("It ran out of room. Does every loop end?")
    return Mark("error", "\n".join(lines))


def _limit_resources() -> None:
    limits = {resource.RLIMIT_FSIZE: _MOST_OUTPUT, resource.RLIMIT_CORE: 0}
    with contextlib.suppress(OSError):  # only Linux has this file, or enforces this limit
        pages = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[0])
        limits[resource.RLIMIT_AS] = pages * resource.getpagesize() + _MOST_MEMORY
    for kind, limit in limits.items():
        with contextlib.suppress(ValueError):  # it is lower already
            resource.setrlimit(kind, (limit, limit))


def _attempt(
    directory: Path, lesson: Lesson, exercise: Exercise, seconds: float, builds: Path, notes: Path
) -> None:
    """The child's part. It leaves its output, its mark or its last stack in `notes`."""
    os.setsid()
    os.chdir(directory)
    output = os.open(notes / "output", os.O_WRONLY | os.O_CREAT)
    for target, stream in enumerate([os.open(os.devnull, os.O_RDONLY), output, output]):
        os.dup2(stream, target)
    sys.stdout = sys.stderr = open(output, "w", 1, "utf-8")  # noqa: SIM115
    stack = os.open(notes / "stack", os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(stack)
    try:
        _prepare(directory, lesson, builds)
        _limit_resources()
        faulthandler.dump_traceback_later(seconds, exit=True, file=stack)
        work = importlib.import_module(lesson.module)
        tinytensor.manual_seed(0)
        mark = Mark("passed", exercise.check(work) or "")
    except BaseException as error:
        mark = _explain(error)
    (notes / "mark").write_text(json.dumps(mark), encoding="utf-8")
    os._exit(0)  # without waiting for any thread that the student has started


def _autopsy(stack: str, exit_code: int | None, seconds: float) -> Mark:
    """The mark for a process that left none."""
    frames = re.findall(r'File "(.*)", line (\d+) in (.*)', stack)
    places = [f"{Path(f).name}, line {n}, in {name}" for f, n, name in frames if _is_students(f)]
    where = f" at {places[0]}" if places else ""
    if exit_code is None or stack.startswith("Timeout"):
        return Mark("timeout", f"still running after {seconds:g} s{where}; does every loop end?")
    if exit_code >= 0:
        return Mark("crashed", f"the process exited with status {exit_code} before the check ended")
    message = f"the process died{where}: {signal.strsignal(-exit_code)}"
    if -exit_code in (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT):
        message += "\nLook for a read or a write outside an array."
    return Mark("crashed", message)


def _last_output(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 800, 0))
        lines = file.read().decode(errors="replace").strip().splitlines()[-8:]
    return "\n  ".join(["\nIt printed:", *lines]) if lines else ""


def grade(
    directory: Path, lesson: Lesson, exercise: Exercise, seconds: float, builds: Path
) -> Mark:
    """Check the work in `directory`. Compiled files go to `builds`, which exercises may share."""
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder)
        trial.file = notes / "call"
        for name in ("call", "output", "stack"):
            (notes / name).touch()
        arguments = (directory.resolve(), lesson, exercise, seconds, builds, notes)
        child = multiprocessing.get_context("fork").Process(target=_attempt, args=arguments)
        child.start()
        try:
            child.join(_BUILD_SECONDS + seconds)  # it ends itself, and says where it was
            exit_code = child.exitcode
        finally:
            child.kill()
            assert child.pid is not None
            with contextlib.suppress(OSError):  # and whatever it has started
                os.killpg(child.pid, signal.SIGKILL)
            child.join()
        if (notes / "mark").exists():
            mark = Mark(*json.loads((notes / "mark").read_text(encoding="utf-8")))
        else:
            stack = (notes / "stack").read_text(encoding="utf-8", errors="replace")
            mark = _autopsy(stack, exit_code, seconds)
        if mark.status in ("passed", "todo"):
            return mark
        message = f"{trial.call}\n{mark.message}{_last_output(notes / 'output')}"
        return Mark(mark.status, message.strip())
