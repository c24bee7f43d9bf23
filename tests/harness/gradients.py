"""First and second gradients along random directions, against PyTorch's."""

import torch

import tinytensor
from tests.harness.bridge import from_torch, map_leaves, tensors_in, to_torch, translate
from tests.harness.calls import REFUSALS, run
from tests.harness.compare import assert_same, noting


def differentiable(sample, arguments):
    """The places, among a call's tensors, of those that can have a gradient."""
    pairs = zip(sample.specs, tensors_in(arguments), strict=True)
    return [
        place
        for place, (spec, tensor) in enumerate(pairs)
        if spec.grad and (tensor.is_floating_point() or tensor.is_complex())
    ]


def directions(tensors, seed):
    generator = torch.Generator().manual_seed(seed)
    return [torch.randn(x.shape, dtype=x.dtype, generator=generator) for x in tensors]


def leaves_of(arguments, places):
    leaves = [tensors_in(arguments)[place] for place in places]
    for leaf in leaves:
        leaf.requires_grad = True
    return leaves


def gradients(lib, outputs, inputs, seeds, **options):
    """As `autograd.grad`, but with None for every input that the outputs do not depend on."""
    pairs = zip(outputs, seeds, strict=True)
    live = [(output, seed) for output, seed in pairs if output is not None and output.requires_grad]
    if not live:
        return [None] * len(inputs)
    outputs, seeds = zip(*live, strict=True)
    return list(lib.autograd.grad(outputs, inputs, seeds, allow_unused=True, **options))


def assert_same_gradients(ours, theirs, tolerance):
    """No gradient and a gradient of zeros are the same thing."""
    for place, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        with noting("gradient", place):
            if one is not None and other is not None:
                assert_same(one, other, tolerance)
            elif other is not None:
                assert not other.any(), "is missing"
            elif one is not None and one.device.type != "meta":
                assert not to_torch(one).any(), "should be zero"


class Graph:
    """One recorded call. An input that the operator writes to is passed as a copy of its leaf."""

    def __init__(self, lib, row, function, arguments, places, written):
        self.leaves = leaves_of(arguments, places)
        copied = {id(tensors_in(arguments)[place]) for place in written}
        arguments = map_leaves(lambda x: x.clone() if id(x) in copied else x, arguments)
        self.outputs = tensors_in(run(lib, row, function, arguments))


def check_gradients(row, sample, dtype, layout=None, *, order, device="cpu", function=None):
    """Returns whether PyTorch had a gradient to compare with."""
    function = function or row.function
    trial = sample.build(dtype, layout)
    places = differentiable(sample, trial)
    versions = [tensor._version for tensor in tensors_in(trial)]
    try:
        run(torch, row, function, trial)
    except REFUSALS:
        return False
    written = [n for n, tensor in enumerate(tensors_in(trial)) if tensor._version != versions[n]]

    def record(lib, chosen, shifts=()):
        arguments = sample.build(dtype, layout)
        for place, shift in zip(chosen, shifts, strict=False):
            tensors_in(arguments)[place].add_(shift)
        if lib is tinytensor:
            arguments = translate(arguments, device)
        return Graph(lib, row, function, arguments, chosen, written)

    with noting(row.name, sample, dtype, layout or "contiguous", device):
        if not places or not _check_first(row, record, places, device):
            return False
        if order == 2:
            with noting("under create_graph"):
                _check_second(row, record, places, device)
            for place in places[:4] if len(places) > 1 else ():
                with noting(f"with only tensor {place} requiring grad"):
                    _check_first(row, record, [place], device)
    return True


def _check_first(row, record, places, device):
    try:
        theirs = record(torch, places)
        seeds = directions(_floating(theirs.outputs), 1)
        expected = gradients(torch, _floating(theirs.outputs), theirs.leaves, seeds)
    except RuntimeError:
        return False
    ours = record(tinytensor, places)
    flags, their_flags = ([x.requires_grad for x in graph.outputs] for graph in (ours, theirs))
    assert flags == their_flags, f"requires_grad is {flags}, expected {their_flags}"
    our_seeds = translate(seeds, device)
    found = gradients(tinytensor, _floating(ours.outputs), ours.leaves, our_seeds)
    assert_same_gradients(found, expected, 4 * row.tolerance)
    with noting("the incoming gradients afterwards"):
        assert_same(our_seeds, seeds, 0)
    return True


def _floating(tensors):
    return [x for x in tensors if x.dtype.is_floating_point or x.dtype.is_complex]


def _check_second(row, record, places, device):
    """Differentiate the first gradients, with respect to the inputs and the incoming gradients."""
    theirs, ours = record(torch, places), record(tinytensor, places)
    seeds, steps = directions(_floating(theirs.outputs), 1), directions(theirs.leaves, 2)
    our_seeds = [from_torch(seed, device) for seed in seeds]
    for seed in (*seeds, *our_seeds):
        seed.requires_grad = True
    first = gradients(torch, _floating(theirs.outputs), theirs.leaves, seeds, create_graph=True)
    found = gradients(
        tinytensor, _floating(ours.outputs), ours.leaves, our_seeds, create_graph=True
    )
    assert_same_gradients(found, first, 4 * row.tolerance)

    with noting("second"):
        found = gradients(tinytensor, found, ours.leaves + our_seeds, translate(steps, device))
        try:
            expected, slack = gradients(torch, first, theirs.leaves + seeds, steps), 100
        except RuntimeError:  # PyTorch has no second gradient here
            expected, slack = _difference_quotients(record, places, seeds, steps), 1e5
        assert_same_gradients(found[: len(expected)], expected, slack * row.tolerance)


def _difference_quotients(record, places, seeds, steps, width=1e-6):
    """The Hessian is symmetric, so its product with `steps` is the gradient's slope along them."""
    sides = []
    for sign in (1, -1):
        graph = record(torch, places, [sign * width * step for step in steps])
        sides.append(gradients(torch, _floating(graph.outputs), graph.leaves, seeds))
    return [
        None if ahead is None else (ahead - behind) / (2 * width)
        for ahead, behind in zip(*sides, strict=True)
    ]
