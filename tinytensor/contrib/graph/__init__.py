"""Message passing on graphs: reductions as `torch_scatter` defines them, and sampling."""

from tinytensor.contrib.graph._compressed import ind2ptr, ptr2ind, spmm
from tinytensor.contrib.graph._sampling import NeighborSample, neighbor_sample, random_walk
from tinytensor.contrib.graph._scatter import (
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_sum,
)
from tinytensor.contrib.graph._segments import gather_coo, gather_csr, segment_coo, segment_csr

__all__ = [
    "NeighborSample",
    "gather_coo",
    "gather_csr",
    "ind2ptr",
    "neighbor_sample",
    "ptr2ind",
    "random_walk",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_sum",
    "segment_coo",
    "segment_csr",
    "spmm",
]
