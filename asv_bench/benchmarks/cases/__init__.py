"""What is measured. A case is a function of the library, so that PyTorch can run it too.

It makes its inputs and returns a step: a function of no arguments that returns tensors. Both
libraries draw the same numbers from the same seed, so their results can be compared.
"""

from . import layers, models, tensors
from .steps import Case, Library, Step

FAMILIES: dict[str, dict[str, Case]] = {**tensors.FAMILIES, **layers.FAMILIES, **models.FAMILIES}


def prepare(lib: Library, family: str, case: str) -> Step:
    lib.manual_seed(0)
    return FAMILIES[family][case](lib)
