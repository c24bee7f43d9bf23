"""A softmax over a large vocabulary that spends little on rare classes (Grave et al., 2017)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn.modules.container import ModuleList, Sequential
from tinytensor.nn.modules.linear import Linear
from tinytensor.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """Classes, from common to rare, are split at `cutoffs` into a shortlist and some clusters.

    `head` scores the shortlist and each cluster as a whole. `tail` scores within a cluster, through
    a bottleneck that is `div_value` times narrower for each next one.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        edges = [*cutoffs, n_classes]
        rising = all(low < high and low % 1 == 0 for low, high in itertools.pairwise([0, *edges]))
        if len(edges) < 2 or not rising:
            raise ValueError(
                "AdaptiveLogSoftmaxWithLoss: cutoffs must be rising whole numbers from 1 to "
                f"{n_classes - 1}, got {edges[:-1]}"
            )
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, edges
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = edges[0], len(edges) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(itertools.pairwise(edges), 1):
            width = int(in_features // div_value**depth)
            narrow = Linear(in_features, width, False, device, dtype)
            self.tail.append(Sequential(narrow, Linear(width, high - low, False, device, dtype)))

    def reset_parameters(self) -> None:
        for layer in (self.head, *itertools.chain(*self.tail)):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """The log-probability of each target, and minus their mean."""
        if target_.dim() > 1 or input_.dim() == 0 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                "AdaptiveLogSoftmaxWithLoss: needs ([batch,] features) and one target for each "
                f"sample, got {tuple(input_.shape)} and {tuple(target_.shape)}"
            )
        input, target = input_.reshape(-1, input_.size(-1)), target_.reshape(-1)
        if ((target < 0) | (target >= self.n_classes)).any():
            raise RuntimeError(
                f"AdaptiveLogSoftmaxWithLoss: targets must be from 0 to {self.n_classes - 1}"
            )
        output, in_head = input.new_zeros(len(target)), target.clone()
        for cluster, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            rows = ((target >= low) & (target < high)).nonzero().squeeze(1)
            if len(rows):
                within = _log_chances(self.tail[cluster](input[rows]), target[rows] - low)
                output.index_copy_(0, rows, within.to(output.dtype))
                in_head.index_fill_(0, rows, self.shortlist_size + cluster)
        output = output + _log_chances(self.head(input), in_head)
        return _ASMoutput(output.view(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class."""
        head = self.head(input).log_softmax(-1)
        shortlist, *clusters = head.split([self.shortlist_size, *[1] * self.n_clusters], -1)
        tails = [tail(input).log_softmax(-1) for tail in self.tail]
        return tinytensor.cat([shortlist, *map(tinytensor.add, tails, clusters)], -1)

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class of each sample. The clusters run only where one of them leads."""
        best = self.head(input).argmax(1)
        unsure = best >= self.shortlist_size
        best[unsure] = self.log_prob(input[unsure]).argmax(1)
        return best


def _log_chances(logits: Tensor, target: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, target.unsqueeze(1)).squeeze(1)
