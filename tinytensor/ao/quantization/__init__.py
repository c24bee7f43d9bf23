"""Turns a float model into one that computes in 8-bit integers. See docs/quantization.md."""

# ruff: noqa: F403 (this file exists to export what it imports)

from tinytensor._lazy import offer as _offer
from tinytensor.ao.quantization.fake_quantize import *
from tinytensor.ao.quantization.fuse_modules import *
from tinytensor.ao.quantization.observer import *
from tinytensor.ao.quantization.qconfig import *
from tinytensor.ao.quantization.quantization_mappings import *
from tinytensor.ao.quantization.quantize import *
from tinytensor.ao.quantization.stubs import *

_offer(globals())
