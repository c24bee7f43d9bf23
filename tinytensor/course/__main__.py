"""The command line: `python -m tinytensor.course start` and `check`."""

from __future__ import annotations

import argparse
import io
import json
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from tinytensor._version import __version__
from tinytensor.course._grading import grade
from tinytensor.course._lessons import Exercise, Lesson, hand_out, lessons


class _UsageError(Exception):
    pass


def _seconds(word: str) -> float:
    seconds = float(word)
    if not 0 < seconds <= 86400:
        raise argparse.ArgumentTypeError(f"expected more than 0 and at most 86400, got {word!r}")
    return seconds


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tinytensor.course")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, choice: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument("directory", metavar="DIR", type=Path, help="the student's folder")
        added.add_argument("lessons", metavar="LESSON", nargs="*", default=[], help=choice)
        return added

    command(
        "start",
        "Hand out the notebooks and the exercises. A file that exists is left as it is.",
        "a number or a name, such as 4 or tape (default: all)",
    )
    check = command(
        "check",
        "Grade the exercises. The exit status is 0 if all pass, 1 if not, and 2 for bad usage.",
        "a number, a name or one exercise, such as 4, tape or 4.2 (default: all)",
    )
    check.add_argument("--json", action="store_true", help="print the marks as JSON")
    check.add_argument(
        "--timeout",
        type=_seconds,
        default=30,
        metavar="SECONDS",
        help="for each exercise (default: %(default)s)",
    )
    return parser


def _lesson(word: str) -> Lesson:
    for lesson in lessons():
        if word.lstrip("0") in (str(lesson.number), lesson.name, lesson.text.stem.lstrip("0")):
            return lesson
    known = ", ".join(f"{lesson.number} {lesson.name}" for lesson in lessons())
    raise _UsageError(f"there is no lesson {word!r}; the lessons are {known}")


def _exercises(word: str) -> list[tuple[Lesson, Exercise]]:
    name, dot, place = word.partition(".")
    lesson = _lesson(name)
    every = lesson.exercises()
    chosen = [(lesson, e) for e in every if not dot or e.number == f"{lesson.number}.{place}"]
    if not chosen:
        raise _UsageError(f"there is no exercise {word}; the lesson ends at {every[-1].number}")
    return chosen


def _start(options: argparse.Namespace) -> int:
    chosen = [_lesson(word) for word in options.lessons] or lessons()
    for name, written in hand_out(options.directory, chosen):
        print("wrote" if written else "kept ", options.directory / name)
    print(f"Open {chosen[0].text.stem}.ipynb in Jupyter to begin.")
    return 0


def _check(options: argparse.Namespace) -> int:
    if not options.directory.is_dir():
        raise _UsageError(f"{options.directory} is not a folder; the command `start` makes one")
    words = options.lessons or [lesson.name for lesson in lessons()]
    chosen = dict.fromkeys(pair for word in words for pair in _exercises(word))
    marks: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as builds:
        for lesson, exercise in chosen:
            mark = grade(options.directory, lesson, exercise, options.timeout, Path(builds))
            if not options.json:
                if not marks or marks[-1]["lesson"] != lesson.number:
                    print(f"Lesson {lesson.number}: {lesson.module}.py")
                line = f"  {exercise.number} {exercise.name:<22} {mark.status}"
                if mark.status not in ("passed", "todo"):
                    line += "\n" + textwrap.indent(mark.message, " " * 8)
                elif mark.message:
                    line += f": {mark.message}"
                print(line, flush=True)
            title = {"lesson": lesson.number, "exercise": exercise.number, "name": exercise.name}
            marks.append(title | mark._asdict())
    passed = sum(mark["status"] == "passed" for mark in marks)
    if options.json:
        report = {"version": __version__, "passed": passed, "total": len(marks), "marks": marks}
        print(json.dumps(report, indent=2))
    else:
        print(f"{passed} of {len(marks)} passed")
    return int(passed < len(marks))


def _main() -> int:
    options = _parser().parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):  # the console may lack what a student printed
        sys.stdout.reconfigure(errors="replace")
    try:
        return _start(options) if options.command == "start" else _check(options)
    except (_UsageError, ImportError, OSError) as error:
        print(f"{options.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(_main())
