"""The rarer ways to make a tensor: windows, index patterns and distributions."""

from tinytensor.operators._tables import load_families

load_families(__name__)
