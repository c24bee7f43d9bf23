import os
import re
import sys

import pytest

from tests.course.commands import run
from tinytensor.course import __main__
from tinytensor.course._lessons import STUBS, lessons

each_lesson = pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)

# Output on which a lesson's prose relies. Most are errors that it catches and prints.
CLAIMS = {
    "strides": ["cannot be seen as (12,)"],
    "broadcasting": ["loop 20 x 6", "loop 4 x 30"],
    "reductions": ["a plain loop: 100958", "tensor(256.", "tensor([nan, nan, 0.])"],
    "tape": ["a second time", "ExpBackward0"],
    "in_place": ["exp saved", "relu saved", "sin saved", "a leaf", "saved its weight"],
    "matmul": ["tile and packing: ", "strides (1, 20)"],
    "conv_attention": ["answer so far 3.58556", "all at once: 3.58556"],
    "plugin": ["its transpose: True", "transposed: passed", "sliced: FAILED"],
}


@each_lesson
def test_the_notebook_that_is_handed_out_runs(lesson, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setattr(sys, "argv", ["course", "start", str(tmp_path), str(lesson.number)])
    assert __main__._main() == 0
    notebook = nbformat.read(tmp_path / f"{lesson.text.stem}.ipynb", 4)
    nbformat.validate(notebook)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))  # which holds the Cython cache
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    nbclient.execute(notebook, cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    kinds = {kind for output in outputs for kind in output.get("data", ())}
    assert {"image/svg+xml", "text/markdown"} <= kinds
    text = "".join(output.get("text") or output.data["text/plain"] for output in outputs)
    text = " ".join(text.split())
    assert [claim for claim in CLAIMS[lesson.name] if claim not in text] == []


@each_lesson
def test_the_lesson_and_its_stubs_number_the_exercises_as_the_checks_do(lesson):
    text = lesson.text.read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| (\d\.\d) \|(.*?)\|", text, re.MULTILINE))
    stubs = "".join(f.read_text(encoding="utf-8") for f in STUBS.glob(f"ex{lesson.number}_*"))
    assert list(rows) == [exercise.number for exercise in lesson.exercises()]
    for exercise in lesson.exercises():
        assert f"{exercise.number} " in stubs
        assert exercise.name in rows[exercise.number] or exercise.name in ("training", "copies")
    assert f'course.check(".", {lesson.number})' in text


def test_start_keeps_a_students_work_and_restores_what_is_missing(tmp_path):
    pytest.importorskip("jupytext")
    folder = tmp_path / "my course" / "é"
    assert run("start", folder).returncode == 0
    handed_out = {path.name for path in folder.iterdir()}
    assert handed_out == {f"{lesson.text.stem}.ipynb" for lesson in lessons()} | {
        stub.name for stub in STUBS.glob("ex*")
    }
    for name in ("ex1_strides.py", "01_strides.ipynb"):
        (folder / name).write_text("mine")
    (folder / "ex4_tape.py").unlink()
    done = run("start", folder)
    assert done.stdout.count("wrote") == 1
    assert (folder / "ex4_tape.py").exists()
    assert {(folder / name).read_text() for name in ("ex1_strides.py", "01_strides.ipynb")} == {
        "mine"
    }


def test_start_without_the_extra_names_it_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupytext", None)
    monkeypatch.setattr(sys, "argv", ["course", "start", str(tmp_path / "new")])
    assert __main__._main() == 2
    assert ".[course]" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["check", "missing"], "is not a folder"),
        (["check", ".", "9"], "no lesson '9'"),
        (["check", ".", "4.9"], "the lesson ends at 4.6"),
        (["start", ".", "tapes"], "4 tape"),
    ],
)
def test_bad_usage_is_explained_with_status_2(words, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["course", *words])
    assert __main__._main() == 2
    assert complaint in capsys.readouterr().err
