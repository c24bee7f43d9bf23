import pytest

from tests.course.commands import SOLUTIONS, fill, marks
from tinytensor import course
from tinytensor.course._lessons import lessons

# Plausible mistakes: an exercise, a text in its solution, what replaces it, and what the check
# must then say. Those of one round are made together, and so must not affect each other.
ROUNDS = [
    [
        ("1.1", "shape[dim + 1 :]", "shape[dim:]", "the last is 1"),
        ("1.3", "len(range(start, stop, step))", "(stop - start) // step", "Round the size up"),
        ("1.4", "signal.stride(0)", "1", "a stride of its own"),
        ("1.5", "length, heads, -1).transpose(1, 2)", "heads, length, -1)", "keeps the order"),
        ("2.1", "two if one == 1 else one", "max(one, two)", "not `max`"),
        ("2.3", "if kept and all(", "if kept and any(", "for every operand"),
        ("2.5", ".clamp(min=0)", "", "clamp the result"),
        ("3.1", "len(values) // 2", "1", "a balanced tree needs only 2"),
        ("3.2", "item + lost", "item - lost", "Keep the 1 that was lost"),
        ("3.3", " + gap * gap * (m * n / (m + n))", "", "a new mean"),
        ("3.4", "peak == -math.inf", "peak == math.inf", "-inf - -inf is nan"),
        ("4.2", "grad @ second.T", "grad @ second", "the gradient of first"),
        ("4.4", "ctx.save_for_backward(input)", "ctx.input = input", "an attribute of ctx"),
        ("4.5", "waiting[edge.node] + grad", "grad", "Gradients that meet add"),
        ("5.1", "detach(), tensor._version", "data, 0", "raised no RuntimeError"),
        ("5.2", "states[-1] @", "states[-1].data @", "the tape must see that"),
        ("5.3", "grad.clone()", "grad", "changed a tensor that it was given"),
        ("5.4", "ctx.mark_dirty(input)", "pass", "mark_dirty"),
        ("5.5", "parameter.sub_(", "parameter.data.sub_(", "its version did not"),
        ("6.1", "k * b.down + j * b.across", "k * b.columns + j", "These are transposed"),
        ("6.2", "in range(width, PANEL)", "in range(0)", "the rest of each row must be 0"),
        ("6.3", "min(top + i, a.rows - 1)", "(top + i)", "nan was read from outside"),
        ("6.6", "ex6_kernels.run_tiled(out, first, second)", "out.copy_(first @ second)", "come"),
        ("7.1", "stride[1] * across", "across", "The stride multiplies"),
        ("7.2", "pad[1], pad[1], pad[0], pad[0]", "pad[0], pad[0], pad[1], pad[1]", "(left, right"),
        ("7.5", "total * shrink", "total", "rescale the total"),
        ("7.6", "return NotImplemented", "pass", "decline"),
        ("8.2", "stride * tensor.element_size()", "stride", "count bytes"),
    ],
    [
        ("1.4", "signal.storage_offset())", "0)", "the start of its storage"),
        ("2.4", "    while grad.ndim", "    grad.sum_to_size(shape)\n    while 0", "without"),
        ("2.5", "    squares =", "    points[:, None] - centres\n    squares =", "(30, 30, 16)"),
        ("3.5", "[:, 0]).mean()", "[:, 0]).sum()", "It is the mean"),
        ("4.5", "(edge.node.order, edge", "(-edge.node.order, edge", "twice"),
        ("5.5", "tt.zeros_like(parameter)", "parameter.grad", "the parameter is"),
        ("6.4", "min(<Py_ssize_t>TILE_ROWS, c.rows - top)", "TILE_ROWS", "were overwritten"),
        ("7.5", "for first in", "query @ key.mT\n    for first in", "(64, 200)"),
        ("8.5", "np.float64 if", "np.float32 if", "accumulate in float64"),
    ],
    [
        ("4.5", "waiting[edge.node] = waiting[edge.node] + ", "waiting[edge.node] += ", "in place"),
        ("8.1", "nbytes, block)", "nbytes, None)", "make it the owner"),
    ],
    [
        ("4.6", "@tt.no_grad()\ndef backward(loss):", "def backward(loss):\n    loss.backward()",
         "the library's backward"),
        ("8.7", "self.as_array(first) @ self.as_array(second)",
         "(first.cpu() @ second.cpu()).numpy()", "the card must do its own"),
    ],
]  # fmt: skip


def test_the_solutions_pass_every_check(tmp_path):
    found = marks(fill(tmp_path, SOLUTIONS))
    assert [mark for mark in found.values() if mark["status"] != "passed"] == []
    assert list(found) == [e.number for lesson in lessons() for e in lesson.exercises()]
    assert "your Cython computed all 640 products" in found["6.6"]["message"]


def test_the_stubs_pass_none_and_are_left_as_they_were(tmp_path):
    before = {path: path.read_bytes() for path in fill(tmp_path).iterdir()}
    found = marks(tmp_path)
    assert found.pop("5.2")["status"] == "failed"  # it is handed out with a bug to repair
    assert {mark["status"] for mark in found.values()} == {"todo"}
    assert found["6.2"]["message"] == "write pack_panel in ex6_kernels.pyx"
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("mistakes", ROUNDS)
def test_a_plausible_mistake_fails_with_a_hint_that_fits(mistakes, tmp_path):
    fill(tmp_path, SOLUTIONS)
    for number, right, wrong, _ in mistakes:
        (file,) = (f for f in tmp_path.glob(f"ex{number[0]}_*") if right in f.read_text())
        file.write_text(file.read_text().replace(right, wrong, 1))
    found = marks(tmp_path, *(mistake[0] for mistake in mistakes))
    for number, _, _, hint in mistakes:
        assert found[number]["status"] == "failed", found[number]
        assert hint in found[number]["message"], found[number]


DISASTERS = """
def row_major_strides(shape):
    while True:
        pass

def places(shape, strides, offset):
    import ctypes
    return ctypes.string_at(8)

def sliced(*arguments):
    import os
    os._exit(0)

def windows(*arguments):
    print("so far so good")
    raise SystemExit(0)

def split_heads(*arguments):
    return input("how many?")
"""


def test_no_disaster_stops_the_exercises_after_it(tmp_path):
    fill(tmp_path, SOLUTIONS)
    (tmp_path / "ex1_strides.py").write_text(DISASTERS)
    (tmp_path / "ex2_broadcasting.py").write_text("\ndef broadcast_shape(:\n")
    (tmp_path / "ex3_reductions.py").unlink()
    (tmp_path / "ex6_kernels.pyx").write_text("cdef int x = undeclared\n")
    found = marks(tmp_path, "1.1", "--timeout", "0.5")
    found |= marks(tmp_path, "1.2", "1.3", "1.4", "1.5", "1.6", "2.1", "3.1", "6.1", "6.2", "4.2")
    for number, status, words in [
        ("1.1", "timeout", "in row_major_strides"),
        ("1.2", "crashed", "ex1_strides.py, line 8, in places"),
        ("1.2", "crashed", "places((3, 4), (4, 1), 0)"),
        ("1.3", "crashed", "exited with status 0"),
        ("1.4", "error", "so far so good"),
        ("1.5", "error", "EOFError"),
        ("1.6", "error", "view_strides"),
        ("2.1", "error", "line 2"),
        ("3.1", "failed", "ex3_reductions.py is missing"),
        ("6.1", "failed", "undeclared"),
        ("6.2", "failed", "does not compile"),
        ("4.2", "passed", ""),
    ]:
        assert found[number]["status"] == status, found[number]
        assert words in found[number]["message"], found[number]


def test_an_endless_loop_that_prints_is_stopped_before_it_fills_the_disk(tmp_path):
    (tmp_path / "ex1_strides.py").write_text("while True: print('again' * 10**5)")
    (mark,) = marks(tmp_path, "1.1").values()
    assert "Does every loop end?" in mark["message"]
    assert len(mark["message"]) < 2000


def test_a_notebook_prints_the_marks(tmp_path, capsys):
    course.check(fill(tmp_path, SOLUTIONS), "2.1")
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split() == ["2.1", "broadcast_shape", "passed"]
    assert lines[2] == "1 of 1 passed"
