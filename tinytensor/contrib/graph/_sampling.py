"""Random walks and neighbourhoods of a graph in compressed rows.

Only the pointers and edges that are visited get read or checked, so the cost follows the sample.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.contrib._arguments import TensorLike, as_ints
from tinytensor.contrib._ragged import ranges
from tinytensor.contrib.graph._checks import check_below, index_vectors
from tinytensor.operators._indices import positions, require
from tinytensor.operators.declare import HIDDEN, composite


class NeighborSample(NamedTuple):
    """A subgraph. Its edge `e` leads from node `node_id[row[e]]` to node `node_id[col[e]]`."""

    row: Tensor
    col: Tensor
    node_id: Tensor  # the seeds, and then the other nodes in the order in which they were met
    edge_id: Tensor  # each edge's place in the whole graph
    num_sampled_nodes: list[int]  # the seeds, and then the new nodes of each hop
    num_sampled_edges: list[int]  # for each hop


def _edges_of(name: str, rowptr: Tensor, col: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Each node's first edge, and its degree."""
    starts, stops = rowptr[nodes].long(), rowptr[nodes + 1].long()
    is_sound = (starts >= 0) & (starts <= stops) & (stops <= len(col))
    require(is_sound, f"{name}: 'rowptr' must rise from 0 to {len(col)}")
    return starts, stops - starts


def _checked(name: str, nodes: Tensor, rowptr: Tensor) -> Tensor:
    check_below(name, nodes, max(len(rowptr) - 1, 0))
    return nodes.long()


def _below(limits: Tensor) -> Tensor:
    """A uniform integer from each range(limit), or 0 where that is empty."""
    uniform = tinytensor.rand(limits.shape, dtype=tinytensor.float64, device=limits.device)
    return (uniform * limits).long()


def _distinct_below(limits: Tensor, count: int) -> Tensor:
    """A row of `count` different integers from each range(limit), by Floyd's algorithm."""
    tops = limits - count + positions(limits, count).unsqueeze(1)
    chosen = _below(tops + 1)
    for step in range(1, count):
        is_taken = (chosen[:step] == chosen[step]).any(0)
        chosen[step] = tops[step].where(is_taken, chosen[step])
    return chosen.T


def _choose(starts: Tensor, degrees: Tensor, fanout: int, replace: bool) -> tuple[Tensor, Tensor]:
    """The chosen edges, each with the number of its node among those given."""
    if fanout < 0:
        return ranges(starts, degrees)
    if replace:
        owners = tinytensor.repeat_interleave((degrees > 0) * fanout)
        return owners, starts[owners] + _below(degrees[owners])
    owners, offsets = ranges(0, degrees.clamp(max=fanout))
    crowded = degrees > fanout
    if crowded.any():
        offsets[crowded[owners]] = _distinct_below(degrees[crowded], fanout).flatten()
    return owners, starts[owners] + offsets


def _number(known: Tensor, met: Tensor) -> tuple[Tensor, Tensor]:
    """`known` with the new nodes of `met` after it, and the place of each of `met` in that."""
    both = tinytensor.cat([known, met])
    order, (distinct, kinds) = positions(both, len(both)), both.unique(return_inverse=True)
    firsts = distinct.scatter_reduce(0, kinds, order, "amin", include_self=False)[kinds]
    is_listed = (firsts == order) | (order < len(known))
    return both[is_listed], (is_listed.cumsum(0) - 1)[firsts[len(known) :]]


@composite(HIDDEN)
def neighbor_sample(
    rowptr: TensorLike,
    col: TensorLike,
    nodes: TensorLike,
    fanouts: TensorLike,
    replace: bool = False,
) -> NeighborSample:
    """GraphSAGE's sampling from the seeds `nodes`, with the six results that pyg-lib gives.

    In hop `h`, each node that the previous hop met first draws `fanouts[h]` of its edges uniformly,
    or takes all for -1. Without `replace`, a node with fewer edges takes each once.
    """
    name = "neighbor_sample"
    rowptr, col, nodes = index_vectors(name, rowptr=rowptr, col=col, nodes=nodes)
    fanouts = as_ints(name, "fanouts", fanouts)
    if min(fanouts, default=0) < -1:
        raise ValueError(f"{name}: a fanout is a count, or -1 for all; got {tuple(fanouts)}")
    known = _checked(name, nodes, rowptr).clone()
    hops, sizes = [(known[:0],) * 3], [0, len(known)]
    for fanout in fanouts:
        owners, edges = _choose(*_edges_of(name, rowptr, col, known[sizes[-2] :]), fanout, replace)
        known, targets = _number(known, _checked(name, col[edges], rowptr))
        hops.append((owners + sizes[-2], targets, edges))
        sizes.append(len(known))
    sources, targets, edges = (tinytensor.cat(parts) for parts in zip(*hops, strict=True))
    node_counts = [after - before for before, after in itertools.pairwise(sizes)]
    edge_counts = [len(hop[0]) for hop in hops[1:]]
    return NeighborSample(sources, targets, known, edges, node_counts, edge_counts)


@composite(HIDDEN)
def random_walk(rowptr: TensorLike, col: TensorLike, start: TensorLike, length: int) -> Tensor:
    """For each node of `start`, a row with it and the `length` nodes that follow on a walk.

    Each step takes one of the node's edges uniformly. A walk stays at a node that has none.
    """
    name = "random_walk"
    rowptr, col, start = index_vectors(name, rowptr=rowptr, col=col, start=start)
    if length < 0:
        raise ValueError(f"{name}: 'length' must not be negative, got {length}")
    here = _checked(name, start, rowptr)
    walks = here.new_empty(len(here), length + 1).copy_(here.unsqueeze(1))
    for step in range(length if len(col) and len(here) else 0):
        starts, degrees = _edges_of(name, rowptr, col, here)
        edges = (starts + _below(degrees)).clamp_(max=len(col) - 1)
        walks[:, step + 1] = here = _checked(name, col[edges].where(degrees > 0, here), rowptr)
    return walks
