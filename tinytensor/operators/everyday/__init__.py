"""Operators on lists of tensors, and small questions and chores."""

from tinytensor.operators._tables import load_families

load_families(__name__)
