import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tinytensor import course
from tinytensor.course import _figures
from tinytensor.course._lessons import lessons

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("path", "name", "first", "last"),
    [
        ("autograd/tape.py", "conform", "def conform(", "    return grad if"),
        ("autograd/tape.py", "Node.next_functions", "@property", "    return tuple("),
        ("autograd/tape.py", "Node.__init__", "def __init__(", "    self.hooks = "),
        ("operators/arithmetic.py", "mul", "@pointwise(", '    return kernel("mul"'),
        ("operators/arithmetic.py", "mul.gradient", "mul.gradient(", ")"),
        ("operators/statistics.py", "logsumexp.gradient", "@logsumexp.gradient", "    return sh"),
        ("_cext/planner.pyx", "continues", "cdef inline bint continues(", "    return True"),
        ("_cext/planner.pxd", "Plan", "# A loop over", "    int64_t strides["),
        ("_cext/planner.pyx", "CHUNK", "cdef enum:", "    CHUNK = "),
        ("_cext/dispatch.pyx", "Fused.compute", "cdef object compute(", "    return result"),
        ("_cext/simd/gemm.pyx", "item", "cdef inline real* item(", "    return matrix.data"),
        ("_cext/simd/tile.pxi", "multiply_tile", "cdef inline void multiply_tile(", "      "),
    ],
)
def test_a_definition_is_found_whole_by_its_name(path, name, first, last):
    lines = course.source(path, name).text.splitlines()
    assert lines[0].startswith(first)
    assert lines[-1].startswith(last)


def test_no_name_gives_the_docstring_of_the_file():
    text = course.source("_cext/planner.pyx").text
    assert text.startswith('"""The loop planner')
    assert text.endswith('"""')


@pytest.mark.parametrize("name", ["gone", "simpl", "Plan.gone", "parallel_for", "dim"])
def test_a_name_that_the_file_does_not_define_is_an_error(name):
    with pytest.raises(LookupError, match="no definitions"):
        course.source("_cext/planner.pyx", "simplify", name)


def test_an_ambiguous_name_and_a_missing_file_are_errors():
    with pytest.raises(LookupError, match="2 definitions"):
        course.source("operators/statistics.py", "_")
    with pytest.raises(FileNotFoundError, match=r"gone\.pyx"):
        course.source("_cext/gone.pyx", "simplify")


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_the_further_reading_exists(lesson):
    """There, each clause names one file and some of its definitions."""
    paragraph = lesson.text.read_text(encoding="utf-8").partition("**Read on.**")[2]
    assert paragraph
    for clause in re.split(r";|\.\s", paragraph):
        words = re.findall(r"`([\w./]+)`", clause)
        paths, names = [w for w in words if "/" in w], [w for w in words if "/" not in w]
        if names:
            course.source(paths[0], *names)
        for path in paths:
            assert (ROOT / "tinytensor" / path).exists() or (ROOT / path).exists()


def test_the_wheel_holds_every_file_that_a_lesson_needs():
    tomllib = pytest.importorskip("tomllib")
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    packed = {
        path
        for package, patterns in settings["tool"]["setuptools"]["package-data"].items()
        for pattern in patterns
        for path in ROOT.joinpath(*package.split(".")).glob(pattern)
    }
    needed = {*ROOT.glob("tinytensor/course/exercises/ex*")}
    for lesson in lessons():
        shown = re.findall(r"(_cext/[\w./]+\w)", lesson.text.read_text(encoding="utf-8"))
        needed |= {ROOT / "tinytensor/course/lessons" / lesson.text.name}
        needed |= {ROOT / "tinytensor" / path for path in shown}
    assert needed <= packed


def test_every_figure_is_valid_svg_and_is_used():
    texts = "".join(lesson.text.read_text(encoding="utf-8") for lesson in lessons())
    for name in _figures._FIGURES:
        assert ElementTree.fromstring(course.figure(name)._repr_svg_()).tag.endswith("svg")
        assert f'course.figure("{name}")' in texts
    with pytest.raises(LookupError, match="register_tile"):
        course.figure("gone")
