"""NVIDIA GPUs: which there are, and their streams, memory and random numbers.

Importing this starts nothing. With no GPU the questions answer False or 0, seeding and clearing do
nothing, and the rest raise an error that says what is missing.
"""

# ruff: noqa: F401, F403 (this file exists to export what it imports)

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer
from tinytensor._legacy import tensor_types as _tensor_types
from tinytensor.cuda._devices import *
from tinytensor.cuda.memory import *
from tinytensor.cuda.random import *
from tinytensor.cuda.streams import *
from tinytensor.devices import OutOfMemoryError

if _TYPE_CHECKING:
    from tinytensor.cuda import amp

has_half = True

globals().update(_tensor_types("cuda"))

_offer(globals(), modules=("amp",))
