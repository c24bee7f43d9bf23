"""Pictures of what is inside a tensor. They show in a notebook, and save as SVG."""

from tinytensor.viz._graph import graph
from tinytensor.viz._storage import strides
from tinytensor.viz._svg import Picture

__all__ = ["Picture", "graph", "strides"]
