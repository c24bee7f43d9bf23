"""The lessons, and handing them out.

Lesson 1 is `lessons/01_strides.md`, with `exercises/ex1_*` and `_checks/strides.py`.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

_FOLDER = Path(__file__).parent
STUBS = _FOLDER / "exercises"


class Exercise(NamedTuple):
    number: str  # such as "4.2"
    name: str
    check: Callable[[ModuleType], str | None]  # takes the student's module; may return a remark


class Lesson(NamedTuple):
    number: int
    name: str
    text: Path

    @property
    def module(self) -> str:
        """The module that the student writes."""
        return f"ex{self.number}_{self.name}"

    def exercises(self) -> list[Exercise]:
        checks = vars(importlib.import_module(f"tinytensor.course._checks.{self.name}"))
        names = [name for name in checks if name.startswith("check_")]
        return [
            Exercise(f"{self.number}.{place}", name.removeprefix("check_"), checks[name])
            for place, name in enumerate(names, 1)
        ]


def lessons() -> list[Lesson]:
    texts = sorted(_FOLDER.glob("lessons/[0-9][0-9]_*.md"))
    return [Lesson(int(text.stem[:2]), text.stem[3:], text) for text in texts]


def _notebook(lesson: Lesson) -> str:
    try:
        import jupytext
    except ImportError as error:
        raise ImportError(
            'the notebooks need jupytext: run `pip install ".[course]"` in a clone of tinytensor'
        ) from error
    notebook = jupytext.reads(lesson.text.read_text(encoding="utf-8"), "md:myst")
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}  # the rest is about Markdown
    return jupytext.writes(notebook, "ipynb") + "\n"


def hand_out(directory: Path, chosen: list[Lesson]) -> Iterator[tuple[str, bool]]:
    """Write the files that `directory` lacks. Yields each name, and whether it was written."""
    files = {}
    for lesson in chosen:
        files[f"{lesson.text.stem}.ipynb"] = _notebook(lesson)
        for stub in sorted(STUBS.glob(f"ex{lesson.number}_*")):
            files[stub.name] = stub.read_text(encoding="utf-8")
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        try:
            file = (directory / name).open("x", encoding="utf-8")
        except FileExistsError:
            yield name, False
            continue
        try:
            with file:
                file.write(text)
        except BaseException:
            (directory / name).unlink()  # the next run would take half a file for a student's work
            raise
        yield name, True
