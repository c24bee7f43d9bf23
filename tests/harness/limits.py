"""Makes allocations fail on purpose."""

import contextlib
import ctypes
import resource
from pathlib import Path

# ASan reserves terabytes of addresses, so `make sanitize` caps single allocations instead.
SANITIZED = hasattr(ctypes.CDLL(None), "__asan_init")
SIZES = Path("/proc/self/statm")  # Linux has it


@contextlib.contextmanager
def memory_cap(nbytes):
    """Within it, the process can grow by `nbytes` and no more."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    if not SANITIZED:
        used = int(SIZES.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + nbytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
