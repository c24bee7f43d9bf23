"""A course on how this library works: `python -m tinytensor.course start DIR` hands it out.

The three functions here are the ones that its notebooks call.
"""

from __future__ import annotations

import os as _os
import subprocess as _subprocess
import sys as _sys

from tinytensor.course._figures import figure
from tinytensor.course._source import source

__all__ = ["check", "figure", "source"]


def check(directory: str | _os.PathLike[str], lesson: int | str) -> None:
    """Print the marks for one lesson, or for one exercise such as "4.2".

    The files are read afresh by another process, so a crash cannot take a notebook with it.
    """
    command = [_sys.executable, "-m", __name__, "check", "--", _os.fspath(directory), str(lesson)]
    done = _subprocess.run(command, capture_output=True, text=True, errors="replace")
    print(done.stdout + done.stderr, end="")
