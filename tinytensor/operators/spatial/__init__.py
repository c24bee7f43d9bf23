"""Operators on images and volumes that most programs do without: resizing, warping, patches."""

from tinytensor.operators._tables import load_families

load_families(__name__)
