"""Reductions by group, histograms, covariance, limits on norms, and the calculus of samples."""

from tinytensor.operators._tables import load_families

load_families(__name__)
