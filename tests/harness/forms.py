"""The other ways to call a row's operator. PyTorch decides which there must be."""

import torch

from tests.harness.bridge import tensors_in
from tests.harness.rows import caller, declared_operators, in_pytorch
from tests.harness.samples import Call, T


def other_names(row):
    """`(kind, full name)` for the method, the in-place forms and every alias that we declare."""
    place, _, short = row.target.rpartition(".")
    names = {f"{row.target}_": "in_place"}
    if not place:
        names |= {f"Tensor.{short}": "method", f"Tensor.{short}_": "in_place"}
    declared = declared_operators()
    own = [declared[name] for name in (row.target, *names) if name in declared]
    for name, operator in declared.items():
        if operator in own and name != row.target:
            names.setdefault(name, "in_place" if name.endswith("_") else "aliases")
    return [(kind, name) for name, kind in names.items() if in_pytorch(name)]


def suits(name, sample):
    """A method needs a tensor to be called on."""
    return not name.startswith("Tensor.") or bool(sample.args and isinstance(sample.args[0], T))


def with_out(row, sample, dtype):
    """The sample with `out=`: tensors that fit but have gaps, and empty ones to be resized."""
    args, kwargs = sample.build(dtype)
    result = caller(row.target)(torch, *args, **kwargs)
    for fits in (True, False):
        outs = [
            T(*x.shape, dtype=x.dtype, layout="sliced") if fits else T(0, dtype=x.dtype)
            for x in tensors_in(result)
        ]
        if outs:
            out = outs[0] if isinstance(result, torch.Tensor) else tuple(outs)
            yield fits, Call(sample.args, {**sample.kwargs, "out": out})
