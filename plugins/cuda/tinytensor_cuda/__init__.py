"""tinytensor's back end for NVIDIA GPUs: our own CUDA C, with CuPy as the runtime.

Importing this package does not import CuPy. docs/gpu.md says how the files fit together.
"""

from tinytensor_cuda.backend import CudaBackend

__all__ = ["CudaBackend"]
