"""A few SVG shapes. All text goes through `Canvas.text`, which escapes it."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from html import escape
from pathlib import Path

LETTER, LINE = 7.3, 16  # the width of a letter and the height of a line, in a 12-pixel monospace
INK, FAINT, ALARM = "#1f2933", "#7b8794", "#b42318"


class Picture:
    """An SVG drawing. `str()` gives its text."""

    __module__ = "tinytensor.viz"

    def __init__(self, svg: str) -> None:
        self._svg = svg

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the drawing to a file, whose name must end in `.svg`."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"save: a picture is SVG, so {os.fspath(path)!r} must end in .svg")
        Path(path).write_text(self._svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self._svg

    def __str__(self) -> str:
        return self._svg

    def __repr__(self) -> str:
        return "<Picture: show it in a notebook, or save it>"


def _printable(text: str) -> str:
    """XML has no way to write most control characters, so they show as Python spells them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def width_of(text: str) -> float:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return LETTER * (len(_printable(text)) + wide)


class Canvas:
    """Collects shapes, and grows to hold them."""

    def __init__(self) -> None:
        self.shapes: list[str] = []
        self.right = self.bottom = 0.0

    def _reach(self, x: float, y: float) -> None:
        self.right, self.bottom = max(self.right, x), max(self.bottom, y)

    def box(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        self._reach(x + width, y + height)
        self.shapes.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="2" '
            f'fill="{fill}" stroke="{FAINT}"/>'
        )

    def text(
        self, x: float, y: float, text: str, color: str = INK, *, centred: bool = False
    ) -> None:
        """One line, whose top is at `y`."""
        self._reach(x + width_of(text) / (2 if centred else 1), y + LINE)
        anchor = ' text-anchor="middle"' if centred else ""
        self.shapes.append(
            f'<text x="{x:.1f}" y="{y + 12:.1f}" fill="{color}"{anchor}>'
            f"{escape(_printable(text))}</text>"
        )

    def line(self, points: Sequence[tuple[float, float]], *, head: bool) -> None:
        """A smooth line that passes each point going straight up. A `head` makes it an arrow."""
        x, y = points[0]
        path = f"M{x:.1f} {y:.1f}"
        for next_x, next_y in points[1:]:
            self._reach(next_x, next_y)
            middle = (y + next_y) / 2
            path += f"C{x:.1f} {middle:.1f} {next_x:.1f} {middle:.1f} {next_x:.1f} {next_y:.1f}"
            x, y = next_x, next_y
        self.shapes.append(f'<path d="{path}" fill="none" stroke="{INK}"/>')
        if head:
            self.shapes.append(f'<path d="M{x:.1f} {y:.1f}l-3.5 7h7z" fill="{INK}"/>')

    def finish(self, title: str) -> Picture:
        width, height = round(self.right) + 20, round(self.bottom) + 20
        return Picture(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="-10 -10 {width} {height}" role="img" font-size="12" '
            'font-family="DejaVu Sans Mono, Menlo, monospace">\n'
            f"<title>{escape(title)}</title>\n"
            f'<rect x="-10" y="-10" width="{width}" height="{height}" fill="white"/>\n'
            + "\n".join(self.shapes)
            + "\n</svg>\n"
        )
