"""Searching sorted tensors, running extremes, and statistics of rank."""

from tinytensor.operators._tables import load_families

load_families(__name__)
