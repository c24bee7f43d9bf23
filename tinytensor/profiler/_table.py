"""Lays out the profiler's events as text."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0}


def format_time(microseconds: float, unit: str | None = None) -> str:
    unit = unit or next((u for u, size in _MICROSECONDS.items() if microseconds >= size), "us")
    return f"{microseconds / _MICROSECONDS[unit]:.3f}{unit}"


def _format_bytes(count: int) -> str:
    for unit, size in (("GB", 2**30), ("MB", 2**20), ("KB", 2**10)):
        if abs(count) >= size:
            return f"{count / size:.2f} {unit}"
    return f"{count} B"


def _clip(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else text[: max(width - 3, 0)] + "..."


def format_table(
    events: Sequence[Any],
    total: Any,
    optional: Collection[str],
    widths: tuple[int | None, int | None, int | None],
    unit: str | None,
) -> str:
    """`widths` are the limits for names, shapes and source lines."""
    if unit is not None and unit not in _MICROSECONDS:
        raise ValueError(f"table: 'time_unit' must be one of {[*_MICROSECONDS]}, got {unit!r}")
    name_width, shapes_width, source_width = widths

    def column(attribute: str, spell: Callable[[Any], str]) -> list[str]:
        return [spell(getattr(event, attribute)) for event in events]

    def times(attribute: str) -> list[str]:
        return column(attribute, lambda time: format_time(time, unit))

    def shares(attribute: str, whole: float) -> list[str]:
        return column(attribute, lambda time: f"{time / (whole or 1):.2%}")

    columns = {
        "Name": column("key", lambda key: _clip(key, name_width)),
        "Self CPU %": shares("self_cpu_time_total", total.self_cpu_time_total),
        "Self CPU": times("self_cpu_time_total"),
        "CPU total %": shares("cpu_time_total", total.self_cpu_time_total),
        "CPU total": times("cpu_time_total"),
        "CPU time avg": times("cpu_time"),
    }
    footer = [f"Self CPU time total: {format_time(total.self_cpu_time_total, unit)}"]
    if "device" in optional:
        columns["Self CUDA"] = times("self_device_time_total")
        columns["Self CUDA %"] = shares("self_device_time_total", total.self_device_time_total)
        columns["CUDA total"] = times("device_time_total")
        columns["CUDA time avg"] = times("device_time")
        footer.append(f"Self CUDA time total: {format_time(total.self_device_time_total, unit)}")
    if "memory" in optional:
        columns["CPU Mem"] = column("cpu_memory_usage", _format_bytes)
        columns["Self CPU Mem"] = column("self_cpu_memory_usage", _format_bytes)
    if "memory" in optional and "device" in optional:
        columns["CUDA Mem"] = column("device_memory_usage", _format_bytes)
        columns["Self CUDA Mem"] = column("self_device_memory_usage", _format_bytes)
    columns["# of Calls"] = column("count", str)
    if "shapes" in optional:
        columns["Input Shapes"] = column("input_shapes", lambda s: _clip(str(s), shapes_width))
    if "flops" in optional:
        columns["Total FLOPs"] = column("flops", lambda count: f"{count:,}" if count else "--")
    if "stack" in optional:  # the end of a line is the part that tells calls apart
        columns["Source Location"] = column(
            "stack", lambda stack: _clip("".join(stack[:1])[::-1], source_width)[::-1]
        )

    sizes = [max(map(len, [title, *cells])) for title, cells in columns.items()]
    rule = ["-" * size for size in sizes]
    rows = [rule, list(columns), rule, *zip(*columns.values(), strict=True), rule]
    lines = ["  ".join(map(str.rjust, row, sizes)) for row in rows]
    return "\n".join([*lines, *footer]) + "\n"
