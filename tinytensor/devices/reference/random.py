import numpy as np

from tinytensor.devices.reference.arrays import write


def arange(out, start, step):
    write(out, start + np.arange(out.numel(), dtype=np.int64) * step)


def random(*args):
    raise NotImplementedError
