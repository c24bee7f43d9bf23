"""`repr` and `format` of a tensor, and their options. `_printing.py` loads when first needed."""

from __future__ import annotations

from tinytensor._tensor import Tensor, attach


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: float | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Choose how tensors print.

    A tensor of more than `threshold` elements shows only `edgeitems` at each end of a dimension.
    `profile` ("default", "short" or "full") sets the four numbers at once, and those given beside
    it win. `sci_mode` forces or forbids exponents; left out, it goes back to automatic.
    """
    from tinytensor._printing import PROFILES, options

    if profile is not None and profile not in PROFILES:
        raise ValueError(f"set_printoptions: 'profile' must be in {[*PROFILES]}, got {profile!r}")
    given = dict(precision=precision, threshold=threshold, edgeitems=edgeitems, linewidth=linewidth)
    chosen = {name: value for name, value in given.items() if value is not None}
    for name, value in chosen.items():
        if name in ("precision", "edgeitems") and not hasattr(value, "__index__"):
            raise TypeError(f"set_printoptions: {name!r} must be an int, got {value!r}")
        if not value >= 0:
            raise ValueError(f"set_printoptions: {name!r} must not be negative, got {value}")
    options.update(PROFILES[profile] if profile else {}, **chosen, sci_mode=sci_mode)


def __repr__(self: Tensor, *, tensor_contents: str | None = None) -> str:
    from tinytensor._printing import describe

    return describe(self, tensor_contents)


def __format__(self: Tensor, format_spec: str) -> str:
    """A 0-d tensor formats as its number. So does any other of one element, given a format."""
    is_number = self.numel() == 1 if format_spec else self.ndim == 0 and type(self) is Tensor
    if is_number and not self.is_meta:
        return format(self.item(), format_spec)
    return object.__format__(self, format_spec)


attach(__repr__=__repr__, __format__=__format__)
