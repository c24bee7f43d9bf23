"""The tests themselves import PyTorch, so whatever needs the alias runs in another process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(*words, cwd=None, status=0):
    paths = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    done = subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run(folder, source, *arguments, status=0):
    """Write a script and give it to `python -m tinytensor run`."""
    script = folder / "program.py"
    script.write_text(textwrap.dedent(source))
    return python("-m", "tinytensor", "run", script, *arguments, status=status)
