"""Turns the measurements of `compare.py` into a Markdown table and an SVG chart."""

from __future__ import annotations

import math
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean

SWITCHES = (
    "TINYTENSOR_SIMD",
    "ATEN_CPU_CAPABILITY",
    "ONEDNN_MAX_CPU_ISA",
    "MKL_ENABLE_INSTRUCTIONS",
)


@dataclass
class Times:
    family: str
    case: str
    ours: float
    theirs: float

    quantity = "time"
    columns = ("tinytensor", "PyTorch", "Ratio")

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def cells(self) -> list[str]:
        return [duration(self.ours), duration(self.theirs), f"{self.ratio:.2f}"]


@dataclass
class Sizes:
    """Megabytes after import, and of growth up to the peak."""

    family: str
    case: str
    ours: tuple[float, float]
    theirs: tuple[float, float]

    quantity = "peak memory"
    columns = ("tinytensor: imported", "growth", "PyTorch: imported", "growth", "Ratio")

    @property
    def ratio(self) -> float:
        return sum(self.theirs) / sum(self.ours)

    def cells(self) -> list[str]:
        return [*(f"{size:.0f} MB" for size in (*self.ours, *self.theirs)), f"{self.ratio:.2f}"]


Rows = Sequence[Times | Sizes]


def duration(seconds: float) -> str:
    unit, scale = (
        ("µs", 1e6) if seconds < 9.995e-4 else ("ms", 1e3) if seconds < 0.9995 else ("s", 1)
    )
    return f"{seconds * scale:.3g} {unit}"


def setting(versions: list[str], threads: int) -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    cpu = names[0] if names else platform.processor() or platform.machine()
    forced = "".join(f", {name}={os.environ[name]}" for name in SWITCHES if name in os.environ)
    count = "1 thread" if threads == 1 else f"{threads} threads"
    return f"tinytensor {versions[0]} and PyTorch {versions[1]} on {cpu}, {count}{forced}"


def means(rows: Rows) -> str:
    lines = ["| Family | Cases | Geometric mean | Lowest |", "| --- | ---: | ---: | ---: |"]
    for family in dict.fromkeys([*(row.family for row in rows), "all"]):
        ratios = [row.ratio for row in rows if family in (row.family, "all")]
        mean = geometric_mean(ratios)
        lines.append(f"| {family} | {len(ratios)} | {mean:.2f} | {min(ratios):.2f} |")
    return "\n".join(lines)


def table(rows: Rows, failures: list[str], setting: str) -> str:
    columns = rows[0].columns
    lines = [f"{setting}. A ratio is PyTorch's {rows[0].quantity} over ours.", "", means(rows), ""]
    lines += [f"| Case | {' | '.join(columns)} |", "| --- |" + " ---: |" * len(columns)]
    lines += [f"| {row.family}/{row.case} | {' | '.join(row.cells())} |" for row in rows]
    if failures:
        lines += ["", "Failed:", "", *(f"- {failure}" for failure in failures)]
    return "\n".join(lines) + "\n"


def chart(rows: Rows, setting: str) -> str:
    """Bars from a ratio of 1 on a logarithmic axis: right where we win, left where we lose."""
    width, left, top, pitch = 800, 290, 76, 18
    bottom = top + pitch * len(rows)
    powers = [math.log2(row.ratio) for row in rows]
    lowest, highest = min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers)))

    def x(power: float) -> float:
        return round(left + (power - lowest) / (highest - lowest) * (width - left - 50), 1)

    def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
        style = f'text-anchor="{anchor}" font-size="{size}"'
        return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 14}" '
        'font-family="sans-serif">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 24, f"PyTorch's {rows[0].quantity} over tinytensor's; higher is better", size=15),
        text(12, 43, setting),
    ]
    for tick in range(lowest, highest + 1):
        colour = "#ddd" if tick else "#333"
        parts.append(f'<path d="M{x(tick)} {top - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x(tick), top - 9, f"{2.0**tick:g}", "middle"))
    for place, (row, power) in enumerate(zip(rows, powers, strict=True)):
        y, colour = top + place * pitch, "#2b6cb0" if power >= 0 else "#dd6b20"
        parts.append(f'<path d="M{x(0)} {y + 8}H{x(power)}" stroke="{colour}" stroke-width="12"/>')
        parts.append(text(left - 10, y + 12, f"{row.family}/{row.case}", "end"))
        parts.append(text(x(max(power, 0)) + 5, y + 12, f"{row.ratio:.2f}"))
    return "\n".join([*parts, "</svg>\n"])
