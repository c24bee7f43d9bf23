"""Runs the course's commands as a student does."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tinytensor.course._lessons import STUBS

SOLUTIONS = Path(__file__).with_name("solutions")


def run(*words):
    command = [sys.executable, "-m", "tinytensor.course", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def fill(folder, *sources):
    for source in (STUBS, *sources):
        for file in source.glob("ex*"):
            shutil.copy(file, folder)
    return folder


def marks(folder, *words):
    """The marks by exercise, once the totals and the exit status are seen to agree with them."""
    done = run("check", folder, *words, "--json")
    report = json.loads(done.stdout)
    passed = [mark["status"] == "passed" for mark in report["marks"]]
    assert (report["passed"], report["total"]) == (sum(passed), len(passed))
    assert done.returncode == (0 if all(passed) else 1)
    return {mark["exercise"]: mark for mark in report["marks"]}
