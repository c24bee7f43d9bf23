"""The diagrams of the lessons, drawn as SVG. Each function that `_FIGURES` lists draws one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from html import escape

_INK, _FAINT, _WHITE, _GREY = "#1f2933", "#9aa5b1", "#ffffff", "#eef1f4"
_BLUE, _ORANGE, _GREEN, _RED = "#a8cdf0", "#fbc98a", "#b2dfb0", "#f4b1b1"
_PALE_BLUE, _PALE_ORANGE, _PALE_GREEN = "#e3effa", "#fef0dd", "#e5f4e4"

_OfCell = Callable[[int, int], object]


class Figure:
    """A drawing that a notebook shows. It has a white ground, for the sake of dark themes."""

    def __init__(self, width: int, height: int, description: str) -> None:
        self._size, self._description = (width, height), description
        self._parts = [f'<rect width="{width}" height="{height}" rx="6" fill="{_WHITE}"/>']

    def __repr__(self) -> str:
        return f"<figure: {self._description}>"

    def _repr_svg_(self) -> str:
        width, height = self._size
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" role="img">'
            f"<title>{escape(self._description)}</title>{''.join(self._parts)}</svg>"
        )

    def _text(
        self, x: float, y: float, text: object, size: int = 13, anchor: str = "middle"
    ) -> None:
        """Lines of text, the first of them centred on the height `y`."""
        for place, line in enumerate(str(text).splitlines()):
            self._parts.append(
                f'<text x="{x:g}" y="{y + size * (0.35 + 1.35 * place):g}" font-size="{size}" '
                f'text-anchor="{anchor}" fill="{_INK}">{escape(line)}</text>'
            )

    def _box(
        self, x: float, y: float, width: float, height: float, fill: object, text: object = ""
    ) -> None:
        self._parts.append(
            f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{fill}" '
            f'stroke="{_FAINT}"/>'
        )
        size = 13 if width > 26 else 10
        above = size * 0.675 * str(text).count("\n")
        self._text(x + width / 2, y + height / 2 - above, text, size)

    def _grid(
        self,
        x: float,
        y: float,
        shape: tuple[int, int],
        side: float,
        fill: _OfCell,
        text: _OfCell = lambda row, column: "",
    ) -> None:
        for row in range(shape[0]):
            for column in range(shape[1]):
                corner = x + column * side, y + row * side
                self._box(*corner, side, side, fill(row, column), text(row, column))

    def _line(self, start: Sequence[float], end: Sequence[float], arrow: bool = False) -> None:
        tail, tip = complex(*start), complex(*end)
        strokes = [(tail, tip)]
        if arrow:
            back = 8 * (tail - tip) / abs(tail - tip)
            strokes += [(tip + back * turn, tip) for turn in (0.9 + 0.4j, 0.9 - 0.4j)]
        path = "".join(f"M{a.real:g} {a.imag:g}L{b.real:g} {b.imag:g}" for a, b in strokes)
        self._parts.append(f'<path d="{path}" stroke="{_INK}" stroke-width="1.2" fill="none"/>')


def _broadcast() -> Figure:
    f = Figure(660, 200, "a column and a row, each read again and again to fill a matrix")
    f._grid(30, 20, (3, 4), 38, lambda i, j: _PALE_BLUE if j else _BLUE, lambda i, j: 10 * i + 10)
    f._grid(254, 20, (3, 4), 38, lambda i, j: _PALE_ORANGE if i else _ORANGE, lambda i, j: j + 1)
    f._grid(478, 20, (3, 4), 38, lambda i, j: _GREEN, lambda i, j: 10 * i + j + 11)
    f._text(218, 77, "+", 24)
    f._text(442, 77, "=", 24)
    f._text(106, 154, "column: 3 numbers stored\nread with strides (1, 0)")
    f._text(330, 154, "row: 4 numbers stored\nread with strides (0, 1)")
    f._text(554, 154, "result: 12 numbers stored\nwritten with strides (4, 1)")
    return f


def _tiles() -> Figure:
    f = Figure(660, 275, "the first 16 reads of a matrix, in three orders")
    orders: list[tuple[str, _OfCell]] = [
        ("along rows\n4 lines fetched, all used", lambda i, j: i < 2 and 8 * i + j + 1),
        ("down columns\n8 lines fetched, half used", lambda i, j: j < 2 and 8 * j + i + 1),
        (
            "down columns, in 4 by 4 tiles\n4 lines fetched, all used",
            lambda i, j: max(i, j) < 4 and 4 * j + i + 1,
        ),
    ]
    for place, (title, turn) in enumerate(orders):
        left = 24 + 218 * place
        for i in range(8):
            for j in range(8):
                fetched = any(turn(i, j // 4 * 4 + k) for k in range(4))
                fill = _BLUE if turn(i, j) else _RED if fetched else _WHITE
                f._box(left + 22 * j + j // 4 * 4, 18 + 22 * i, 22, 22, fill, turn(i, j) or "")
        f._text(left + 90, 212, title)
    f._text(
        330, 258, "Here a cache line holds 4 elements. Red ones were fetched and not yet used.", 12
    )
    return f


def _rounding() -> Figure:
    f = Figure(660, 175, "adding a small float to a large one drops its low bits")
    for y, title, first, fill in [
        (20, "total", 0, _BLUE),
        (60, "+ item", 10, _ORANGE),
        (110, "= new total", 0, _GREEN),
    ]:
        f._text(100, y + 8, title, anchor="end")
        for bit in range(first, first + 24):
            f._box(112 + 15 * bit, y, 15, 16, fill if bit < 24 else _RED)
    f._line((112, 94), (622, 94))
    f._text(292, 146, "24 bits, counted from the top of the total")
    f._text(552, 118, "the item's low 10 bits\nare rounded away")
    return f


def _sums() -> Figure:
    f = Figure(660, 290, "three orders in which to add eight numbers")
    # Each join names two earlier values; the items are 0 to 7, and the joins count on from 8.
    chain = [(0, 1), *[(8 + k, 2 + k) for k in range(6)]]
    tree = [(2 * k, 2 * k + 1) for k in range(7)]
    lanes = [(0, 1), (8, 2), (9, 3), (4, 5), (11, 6), (12, 7), (10, 13)]
    for place, (title, items, joins) in enumerate(
        [
            ("one running total\nn - 1 additions deep", "abcdefgh", chain),
            ("pairwise\nlog2(n) deep", "abcdefgh", tree),
            ("two running totals\nn / 2 deep", "acegbdfh", lanes),
        ]
    ):
        left = 32 + 218 * place
        points: list[tuple[float, float]] = [(left + 23 * k, 26) for k in range(8)]
        for one, two in joins:
            (x1, y1), (x2, y2) = points[one], points[two]
            points.append(((x1 + x2) / 2 if y1 == y2 else x2, max(y1, y2) + 28))
            f._line(points[one], points[-1])
            f._line(points[two], points[-1])
        for k, (x, y) in enumerate(points):
            f._box(x - 8, y - 8, 16, 16, _BLUE if k < 8 else _ORANGE, f"{items}+"[min(k, 8)])
        f._text(left + 80, 252, title)
    return f


def _counters() -> Figure:
    f = Figure(660, 250, "which tensors share a storage, and which a version counter")
    f._box(30, 20, 460, 36, _BLUE, "one storage")
    f._box(510, 20, 120, 36, _BLUE, "another storage")
    for place, name in enumerate(["x", "x[0]", "x.detach()", "x.data", "x.clone()"]):
        left = 30 + 120 * place + 10
        f._box(left, 96, 100, 36, _GREY, name)
        f._line((left + 50, 96), (left + 50, 56), arrow=True)
        f._line((left + 50, 132), (left + 50, 172), arrow=True)
    f._box(30, 172, 345, 36, _ORANGE, "one version counter")
    f._box(390, 172, 105, 36, _RED, "another")
    f._box(510, 172, 120, 36, _ORANGE, "another")
    f._text(330, 230, "A write through x.data changes the numbers of x, but not its counter.", 12)
    return f


def _register_tile() -> Figure:
    f = Figure(660, 330, "one step of a register tile: a column of A times a row of B")
    f._grid(250, 30, (7, 16), 16, lambda k, j: _ORANGE if k == 3 else _PALE_ORANGE)
    f._grid(120, 160, (6, 7), 16, lambda i, k: _BLUE if k == 3 else _PALE_BLUE)
    for row in range(6):
        for vector in range(2):
            f._box(250 + 128 * vector, 160 + 16 * row, 128, 16, _GREEN)
    f._line((378, 30), (378, 142))
    f._text(378, 16, "a panel of B, two vectors wide")
    f._text(516, 78, "row k:\n2 vector loads", anchor="start")
    f._text(108, 198, "six rows\nof A", anchor="end")
    f._text(176, 274, "column k:\n6 number loads")
    f._text(378, 274, "a tile of C: 12 vectors,\nin registers for every k")
    f._text(516, 198, "12 vector\nmultiply-adds", anchor="start")
    f._text(330, 314, "8 loads, 12 multiply-adds and no store, for each k", 12)
    return f


def _packing() -> Figure:
    f = Figure(660, 235, "a panel of B, scattered in memory and then packed")
    fills = [_ORANGE, _BLUE, _GREEN, _RED]
    f._grid(24, 62, (4, 8), 20, lambda k, j: fills[k] if j in (2, 3) else _WHITE)
    f._text(104, 160, "B, with one panel coloured")
    f._text(230, 30, "in memory: short runs, a whole row of B apart", anchor="start")
    f._grid(230, 46, (1, 32), 13, lambda _, at: fills[at // 8] if at % 8 in (2, 3) else _WHITE)
    for k in range(4):
        f._line((230 + 13 * (8 * k + 3), 62), (230 + 13 * (2 * k + 1), 146), arrow=True)
    f._grid(230, 150, (1, 8), 13, lambda _, at: fills[at // 2])
    f._text(
        230, 182, "packed: one run, copied once\nand read by every tile of rows", anchor="start"
    )
    return f


def _im2col() -> Figure:
    f = Figure(660, 245, "each window of an image becomes a column of a matrix")
    letters = "abcdefghijklmnop"

    def in_image(y: int, x: int) -> str:
        return _BLUE if max(y, x) < 2 else _ORANGE if y > 1 and 0 < x < 3 else _WHITE

    def letter(tap: int, at: int) -> str:
        return letters[4 * (at // 3 + tap // 2) + at % 3 + tap % 2]

    def in_matrix(_: int, at: int) -> str:
        return {0: _BLUE, 7: _ORANGE}.get(at, _WHITE)

    f._grid(30, 36, (4, 4), 28, in_image, lambda y, x: letters[4 * y + x])
    f._text(86, 20, "image, 2 by 2 windows")
    f._line((160, 92), (350, 92), arrow=True)
    f._text(255, 76, "a view, and then a copy")
    f._grid(370, 36, (4, 9), 28, in_matrix, letter)
    f._text(496, 20, "a row for each tap, a column for each window")
    f._grid(240, 166, (1, 4), 28, lambda *_: _GREEN, lambda _, tap: f"w{tap}")
    f._text(296, 212, "one filter")
    f._grid(370, 166, (1, 9), 28, in_matrix)
    f._text(496, 212, "filter @ matrix: the 3 by 3 output")
    return f


def _attention_blocks() -> Figure:
    f = Figure(660, 275, "the matrix of scores, of which one block exists at a time")

    def fill(query: int, key: int) -> str:
        if key > query:
            return _FAINT
        if query < 8:
            return _WHITE
        return _PALE_BLUE if key < 4 else _BLUE if key < 8 else _WHITE

    f._grid(90, 40, (12, 12), 17, fill)
    for edge in (68, 136):
        f._line((90 + edge, 40), (90 + edge, 244))
        f._line((90, 40 + edge), (294, 40 + edge))
    f._text(192, 22, "keys")
    f._text(78, 142, "queries", anchor="end")
    for place, (colour, meaning) in enumerate(
        [
            (_FAINT, "hidden by the causal mask"),
            (_PALE_BLUE, "folded in, and gone"),
            (_BLUE, "in the cache now"),
        ]
    ):
        f._box(380, 44 + 26 * place, 17, 17, colour)
        f._text(406, 52 + 26 * place, meaning, anchor="start")
    f._line((300, 210), (370, 210), arrow=True)
    f._text(380, 160, "all that is kept for each query:", anchor="start")
    f._box(380, 176, 62, 68, _ORANGE, "highest\nscore")
    f._box(448, 176, 62, 68, _ORANGE, "sum of\nweights")
    f._box(516, 176, 116, 68, _GREEN, "weighted sum\nof values")
    return f


def _layers() -> Figure:
    f = Figure(660, 300, "how a model's work narrows down to the methods of a back end")
    for place, (width, fill, text) in enumerate(
        [
            (600, _GREY, "models, layers, losses and optimizers"),
            (520, _GREY, "composite and fused operators, and gradient rules"),
            (400, _GREY, "primitive operators: check, promote, allocate, record"),
            (280, _ORANGE, "Backend: map, reduce, matmul, ..."),
        ]
    ):
        f._box(330 - width / 2, 16 + 54 * place, width, 34, fill, text)
        if place:
            f._line((330, 54 * place - 4), (330, 54 * place + 16), arrow=True)
    for place, name in enumerate(["cpu", "reference", "meta", "cuda", "yours"]):
        f._box(40 + 120 * place, 250, 100, 34, _GREEN if name == "yours" else _BLUE, name)
        f._line((230 + 50 * place, 212), (90 + 120 * place, 250), arrow=True)
    return f


_FIGURES = {
    draw.__name__[1:]: draw
    for draw in (
        _broadcast, _tiles, _rounding, _sums, _counters, _register_tile, _packing, _im2col,
        _attention_blocks, _layers,
    )
}  # fmt: skip


def figure(name: str) -> Figure:
    """One of the lessons' diagrams, which a notebook shows as SVG."""
    if name not in _FIGURES:
        raise LookupError(f"figure: none is called {name!r}; there are {', '.join(_FIGURES)}")
    return _FIGURES[name]()
