"""Sequences and random numbers."""

from tinytensor._cext import sequences

arange = sequences.arange


def random(*args):
    raise NotImplementedError
