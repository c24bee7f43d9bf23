"""Real jobs on this host. This launcher and these transports open no network socket."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAUNCHER = Path(sys.executable).with_name("mpiexec.gforker")

needs_mpi = pytest.mark.skipif(not LAUNCHER.exists(), reason="needs the packages mpi4py and mpich")


def job(ranks, *words, **variables):
    """Run Python with these arguments in each rank, or with no launcher if `ranks` is None."""
    paths = [ROOT, ROOT / "plugins/cuda", *filter(None, [os.environ.get("PYTHONPATH")])]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_NUM", "SLURM_"))}
    settings = {"UCX_TLS": "self,sm", "OPENBLAS_NUM_THREADS": "1", **variables}
    launcher = [] if ranks is None else [LAUNCHER, "-n", ranks]
    with subprocess.Popen(
        list(map(str, [*launcher, sys.executable, *words])),
        env={**inherited, **settings, "PYTHONPATH": os.pathsep.join(map(str, paths))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=150)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


def script(folder, source):
    path = folder / "program.py"
    path.write_text(textwrap.dedent(source))
    return path


def run(ranks, folder, source, **variables):
    """Give a script to `python -m tinytensor run` in each rank."""
    return job(ranks, "-m", "tinytensor", "run", script(folder, source), **variables)


def check_all(ranks, name, *arguments):
    """Run every `check_` function of a file in ranks/, in one job, since starting one is slow."""
    path = Path(__file__).with_name("ranks") / f"{name}.py"
    done = job(ranks, "-m", "tinytensor", "run", path, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    checks = re.findall(r"^def (check_\w+)", path.read_text(), re.MULTILINE)
    assert re.findall(r"^passed (\w+)", done.stdout, re.MULTILINE) == checks
    return done
