"""Fourier transforms: what `tinytensor.fft` offers, and the short-time transform."""

from tinytensor.operators._tables import load_families

load_families(__name__)
