"""The operators, one file per family. Importing a family declares its operators."""

from tinytensor.operators._tables import load_families

load_families(__name__)
