"""Draws the autograd graph: what each node says, and where in the picture it goes."""

from __future__ import annotations

import dataclasses
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tinytensor._cext.recording import Saved
from tinytensor._cext.tensor import Edge, edge_of
from tinytensor._tensor import Tensor
from tinytensor.autograd.function import FunctionNode
from tinytensor.autograd.tape import LeafNode, Node
from tinytensor.viz._svg import ALARM, FAINT, INK, LINE, Canvas, Picture, width_of

_NODE, _LEAF, _OUTPUT, _SAVED = "#eef1f4", "#cfe3f7", "#d3edd0", "#8a4b08"
_GAP, _RISE = 14, 30  # between the boxes of a row, and between rows


@dataclasses.dataclass(eq=False)
class _Box:
    """A node; or with no lines, a point where an arrow crosses a row."""

    lines: list[tuple[str, str]]  # text and colour
    fill: str = _NODE
    targets: list[_Box] = dataclasses.field(default_factory=list)
    row: int = 0  # counted from the bottom
    x: float = 0  # of the centre
    bottom: float = 0

    @property
    def width(self) -> float:
        return max((width_of(text) + 16 for text, _ in self.lines), default=0)

    @property
    def height(self) -> float:
        return len(self.lines) * LINE + 8


def graph(
    output: Tensor | Sequence[Tensor],
    params: Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] | None = None,
    *,
    max_nodes: int = 200,
) -> Picture:
    """Draw the nodes that `output.backward()` would run. Arrows point the way that gradients go.

    A node shows the shape of its result and the values that it has saved. `params` gives names to
    tensors, as `model.named_parameters()` does. Only the `max_nodes` nearest nodes are drawn.
    """
    outputs: list[Any] = list(output) if isinstance(output, (list, tuple)) else [output]
    pairs = list(params.items() if isinstance(params, Mapping) else params or ())
    if any(isinstance(pair, Tensor) for pair in pairs):
        raise TypeError("graph: 'params' needs names, as model.named_parameters() gives them")
    named = dict(pairs)
    for tensor in (*outputs, *named.values()):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"graph: expected a tensor, got {type(tensor).__name__}")
    roots = [edge for edge in map(edge_of, outputs) if edge is not None]
    if not roots or len(roots) < len(outputs):
        raise RuntimeError("graph: only a tensor that requires grad has a graph")
    if max_nodes < 1:
        raise ValueError(f"graph: 'max_nodes' must be at least 1, got {max_nodes}")
    names = {edge.node: str(name) for name, t in named.items() if (edge := edge_of(t)) is not None}
    rows = _arrange(_boxes(roots, names, max_nodes))
    return _draw(rows)


def _form(dtype: Any, shape: Sequence[int]) -> str:
    return f"{dtype._name} {tuple(shape)}"


def _saved_tensors(values: Iterable[Any]) -> Iterator[Saved]:
    for value in values:
        if isinstance(value, Saved):
            yield value
        elif type(value) is list:
            yield from _saved_tensors(value)


def _saved_lines(node: Node) -> list[tuple[str, str]]:
    if isinstance(node, FunctionNode):
        groups = [None if node.saved is None else [saved for saved, _ in node.saved]]
    else:
        groups = [step[1] for step in node.steps if step] if type(node.steps) is list else []
    if None in groups:
        return [("saved values freed", FAINT)]
    lines = {}  # two rules may save one tensor
    for saved in _saved_tensors(itertools.chain(*groups)):  # type: ignore[arg-type]
        label, dtype, shape, is_modified = saved.facts()
        text = f"saved {label}: {_form(dtype, shape)}"
        lines[f"{text}, since modified" if is_modified else text] = ALARM if is_modified else _SAVED
    return list(lines.items())


def _boxes(roots: list[Edge], names: dict[Node, str], max_nodes: int) -> list[_Box]:
    """A box for each output and node, in an order in which arrows only point to later boxes."""
    forms: dict[Node, dict[int, str]] = {}
    waiting = deque(roots)
    while waiting:
        edge = waiting.popleft()
        if edge.node not in forms:
            if len(forms) == max_nodes:
                continue
            waiting.extend(onward for onward in edge.node.edges if onward is not None)
        forms.setdefault(edge.node, {})[edge.index] = _form(edge.dtype, edge.shape)

    boxes = {}
    for node in sorted(forms, key=lambda node: (isinstance(node, LeafNode), node.order)):
        is_leaf = isinstance(node, LeafNode)
        heading = "leaf" if is_leaf else node.name()
        if node in names:
            heading = names[node] if is_leaf else f"{names[node]}: {heading}"
        lines = [(text, INK) for text in (heading, *forms[node].values())]
        boxes[node] = _Box(lines + _saved_lines(node), _LEAF if is_leaf else _NODE)
    for node, box in boxes.items():
        onward = [edge.node for edge in node.edges if edge is not None]
        box.targets = [boxes[target] for target in onward if target in boxes]
        if len(box.targets) < len(onward):
            box.lines.append(("… earlier nodes not drawn", FAINT))
    starts = [
        _Box([("output", INK)], _OUTPUT, [boxes[edge.node]]) for edge in roots if edge.node in boxes
    ]
    return [*starts, *boxes.values()]


def _arrange(boxes: list[_Box]) -> list[list[_Box]]:
    """Put each box one row above its highest source, and near the middle of its sources."""
    for box in boxes:
        for target in box.targets:
            target.row = max(target.row, box.row + 1)
    rows = [[box for box in boxes if box.row == 0]]
    _spread(rows[0], {box: [0.0] for box in rows[0]})
    while any(box.targets for box in rows[-1]):
        wishes: dict[_Box, list[float]] = {}
        crossings: dict[_Box, _Box] = {}  # arrows to one box travel together
        for box in rows[-1]:
            for place, target in enumerate(box.targets):
                if target.row > len(rows):
                    crossing = _Box([], targets=[target], row=len(rows))
                    target = box.targets[place] = crossings.setdefault(target, crossing)
                wishes.setdefault(target, []).append(box.x + place * 1e-3)
        rows.append(sorted(wishes, key=lambda box: sum(wishes[box]) / len(wishes[box])))
        _spread(rows[-1], wishes)
    return rows


def _spread(row: list[_Box], wishes: dict[_Box, list[float]]) -> None:
    """Move boxes apart until none overlap, keeping the row as a whole where it wished to be."""
    free, drift = float("-inf"), 0.0
    for box in row:
        wish = sum(wishes[box]) / len(wishes[box])
        box.x = max(wish, free + box.width / 2)
        free, drift = box.x + box.width / 2 + _GAP, drift + box.x - wish
    for box in row:
        box.x -= drift / len(row)


def _draw(rows: list[list[_Box]]) -> Picture:
    canvas, y = Canvas(), 0.0
    left = min(box.x - box.width / 2 for row in rows for box in row)
    for row in reversed(rows):
        height = max(box.height for box in row)
        for box in row:
            box.x, box.bottom = box.x - left, y + height
            own_top = box.bottom - box.height if box.lines else box.bottom
            for target in box.targets:
                points = [(box.x, own_top), (box.x, y), (target.x, target.bottom + 7)]
                canvas.line([*points, (target.x, target.bottom)], head=bool(target.lines))
            if box.lines:
                canvas.box(box.x - box.width / 2, own_top, box.width, box.height, box.fill)
            for number, (text, color) in enumerate(box.lines):
                canvas.text(box.x, own_top + 4 + number * LINE, text, color, centred=True)
        y += height + _RISE
    return canvas.finish("The autograd graph")
