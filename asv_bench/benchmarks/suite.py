"""One asv class for each family of cases, with the time and the peak memory of a step."""

import tinytensor

from .cases import FAMILIES, prepare


class _Family:
    family: str
    param_names = ("case",)
    rounds = 2
    repeat = (3, 20, 2.0)  # at least, at most, and the seconds after which to stop

    def setup(self, case: str) -> None:
        self.step = prepare(tinytensor, self.family, case)
        self.step()

    def time_step(self, case: str) -> None:
        self.step()

    def peakmem_step(self, case: str) -> None:
        self.step()


for _name, _cases in FAMILIES.items():
    globals()[_name] = type(_name, (_Family,), {"family": _name, "params": [list(_cases)]})
