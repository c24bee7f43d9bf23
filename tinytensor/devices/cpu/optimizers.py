"""The optimizer steps. They are called once per parameter, so no Python stands in between."""

from tinytensor._cext.simd import optimizers
from tinytensor.devices.cpu.kernels import kernel

kernel(optimizers.sgd_step)
kernel(optimizers.adam_step)
