"""Train a graph convolution network to find the communities of a generated graph.

    python examples/graph_network.py [--nodes 20000] [--epochs 40]

A node's own features say little about its community, but most of its edges stay inside it. Each
layer averages over neighbours by multiplying with the sparse adjacency matrix, as in Kipf and
Welling, 2017. The same network without the graph is trained too, for comparison.
"""

from __future__ import annotations

import argparse

import tinytensor as torch
from tinytensor import Tensor, nn
from tinytensor.nn import functional as F

COMMUNITIES, FEATURES, HIDDEN = 5, 32, 64
EDGES_PER_NODE, SHARE_INSIDE, SIGNAL = 6, 0.75, 0.15
SHARE_LABELLED = 0.1


def make_graph(nodes: int) -> tuple[Tensor, Tensor, Tensor]:
    """The edges as two rows of node numbers, each node's features, and its community."""
    labels = torch.arange(nodes) % COMMUNITIES
    sources = torch.arange(nodes).repeat(EDGES_PER_NODE)
    anywhere = torch.randint(nodes, sources.shape)
    inside = torch.randint(nodes // COMMUNITIES, sources.shape) * COMMUNITIES + labels[sources]
    targets = torch.where(torch.rand(sources.shape) < SHARE_INSIDE, inside, anywhere)
    features = torch.randn(nodes, FEATURES) + SIGNAL * torch.randn(COMMUNITIES, FEATURES)[labels]
    return torch.stack([sources, targets]), features, labels


def normalized_adjacency(edges: Tensor, nodes: int) -> Tensor:
    """Edges both ways and a loop at each node, divided by the roots of the degrees at each end."""
    pairs = torch.cat([edges, edges.flip(0), torch.arange(nodes).expand(2, nodes)], 1)
    adjacency = torch.sparse_coo_tensor(pairs, torch.ones(pairs.size(1)), (nodes, nodes))
    scales = adjacency.sum(1).to_dense().rsqrt()
    return (adjacency * scales[:, None] * scales).to_sparse_csr()


class GraphNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(FEATURES, HIDDEN), nn.Linear(HIDDEN, COMMUNITIES)

    def forward(self, adjacency: Tensor, features: Tensor) -> Tensor:
        hidden = self.first(adjacency @ features).relu()
        return adjacency @ self.second(F.dropout(hidden, 0.3, self.training))


def train(adjacency: Tensor, features: Tensor, labels: Tensor, epochs: int) -> float:
    """Learn from a few labelled nodes, and return the accuracy on all the others."""
    model, known = GraphNetwork(), int(len(labels) * SHARE_LABELLED)
    optimizer = torch.optim.Adam(model.parameters(), 0.02, weight_decay=5e-4)
    for _ in range(epochs):
        optimizer.zero_grad()
        F.cross_entropy(model(adjacency, features)[:known], labels[:known]).backward()
        optimizer.step()
    with torch.no_grad():
        guesses = model.eval()(adjacency, features).argmax(1)
    return (guesses == labels)[known:].float().mean().item()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Train a graph convolution network.")
    parser.add_argument("--nodes", type=int, default=20_000)
    parser.add_argument("--epochs", type=int, default=40)
    options = parser.parse_args(arguments)
    if options.nodes < 100:
        parser.error("--nodes must be at least 100")
    torch.manual_seed(0)
    edges, features, labels = make_graph(options.nodes)
    for name, used in (("with the graph", edges), ("without it", edges[:, :0])):
        accuracy = train(
            normalized_adjacency(used, options.nodes), features, labels, options.epochs
        )
        print(f"accuracy {name}: {accuracy:.1%}")


if __name__ == "__main__":
    main()
