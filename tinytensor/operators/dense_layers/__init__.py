"""The rarer activations and kinds of noise, multi-head attention and packed sequences."""

from tinytensor.operators._tables import load_families

load_families(__name__)
