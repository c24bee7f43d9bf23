"""The rarer ways to copy, place and combine elements."""

from tinytensor.operators._tables import load_families

load_families(__name__)
