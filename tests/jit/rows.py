"""The operator table's samples as functions of their tensors, for tracing and for export."""

import copy

import tinytensor as tt
from tests.harness import rows
from tests.harness.bridge import map_leaves, tensors_in, translate
from tests.harness.calls import REFUSALS


def parametrize(metafunc, step):
    """Every row with `--all` or `--family`, and else every `step`th."""
    options = metafunc.config.option
    chosen = rows.load(*options.family)[:: 1 if options.all or options.family else step]
    ids = [f"{family}-{row.name}" for family, row in chosen]
    metafunc.parametrize("row", [row for _, row in chosen], ids=ids)


def as_function(row, sample):
    """A function that gives every tensor among the call's results, and its inputs afterwards."""
    arguments = translate(sample.build(row.usual_dtype))

    def function(*tensors):
        remaining = iter(tensors)
        args, kwargs = map_leaves(lambda x: next(remaining) if tt.is_tensor(x) else x, arguments)
        return (*tensors_in(row.function(tt, *args, **kwargs)), *tensors)

    def inputs():
        return tuple(tensors_in(translate(sample.build(row.usual_dtype))))

    return function, inputs


def attempt(function, inputs):
    """The results, or None if the call is refused."""
    try:
        return function(*inputs)
    except REFUSALS:
        return None


def variations(sample, inputs):
    """Other values in the same shapes, and then the first size of the first tensor doubled."""
    yield tuple(x.flip(-1) if x.is_floating_point() and x.ndim else x for x in inputs())
    first = sample.specs[0].shape[:1] if sample.specs else ()
    if first and first[0] > 1:
        yield tuple(doubled(x, first[0]) for x in inputs())


def doubled(tensor, size):
    for dim in range(tensor.ndim):
        if tensor.size(dim) == size:
            tensor = tt.cat([tensor, tensor.flip(dim)], dim)
    return tensor


def copies(tensors):
    """With the same strides, on which `view` and the like depend."""
    return tuple(copy.deepcopy(x) for x in tensors)
