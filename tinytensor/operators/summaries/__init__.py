"""Reductions by group, histograms, covariance, and derivatives and integrals of samples."""

from tinytensor.operators._tables import load_families

load_families(__name__)
