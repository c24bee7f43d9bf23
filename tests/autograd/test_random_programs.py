"""Random programs of views, writes and broadcasts give PyTorch's values and gradients.

`RANDOM_PROGRAMS=20000 pytest tests/autograd/test_random_programs.py` runs a longer search.
"""

import os
import random

import numpy as np
import torch

import tinytensor
from tests.autograd.support import noise

COUNT = int(os.environ.get("RANDOM_PROGRAMS", "200"))
SHAPES = [(3, 4), (4,), (3, 1), (), (2, 3, 4), (4, 4)]


def some_view(rng, shape):
    if not shape:
        return rng.choice(["[None]", ".view(1, 1)", ".expand(3)"])
    dim, other = rng.randrange(len(shape)), rng.randrange(len(shape))
    place, lead = rng.randrange(shape[dim]), ":, " * dim
    return rng.choice(
        [
            f"[{lead}{place}]",
            f"[{lead}{place}:]",
            f"[{lead}::2]",
            f".narrow({dim}, {place}, 1)",
            f".transpose({dim}, {other})",
            f".unsqueeze({dim})",
            ".squeeze()",
            ".reshape(-1)",
            f".expand(2, *{shape})",
            ".diagonal()",
            f".unfold({dim}, {place + 1}, 1)",
            f".unbind({dim})[{place}]",
            ".contiguous()",
        ]
    )


def some_line(rng, tensors):
    """A statement that reads or writes some of `tensors`. It may well be invalid."""
    new, (one, two) = f"t{len(tensors)}", rng.choices(list(tensors), k=2)
    shape, kind = tuple(tensors[one].shape), rng.random()
    if kind < 0.35:
        return f"{new} = {one}{some_view(rng, shape)}"
    if kind < 0.55:
        forms = ["{} + {}", "{} * {}", "{} - 2 * {}", "{}.clone()", "{}.sin()", "{}.sum(0)"]
        return f"{new} = " + rng.choice(forms).format(one, two)
    if repeats_elements(tensors[one]):  # the outcome of such a write is not defined
        return "pass"
    if tensors[one].untyped_storage().data_ptr() == tensors[two].untyped_storage().data_ptr():
        two += ".clone()"  # PyTorch refuses some overlaps, and computes others wrongly
    forms = ["{}.add_({})", "{}.mul_({})", "{}.copy_({})", "{}[...] = {}", "{}.sub_({}, alpha=3)"]
    forms += ["{}.mul_(0.5)", "{}.zero_()", "{}.tanh_()", "{}.sin_()"]
    return rng.choice(forms).format(one, two)


def repeats_elements(tensor):
    places = torch.arange(tensor.untyped_storage().nbytes())
    return len(places.as_strided(tensor.shape, tensor.stride()).unique()) < tensor.numel()


def start(lib):
    tensors = {f"t{n}": noise(lib, *shape, seed=n) for n, shape in enumerate(SHAPES[:4])}
    leaves = list(tensors.values())
    tensors["t4"] = lib.zeros(SHAPES[4], dtype=lib.float64)
    tensors["t5"] = (leaves[1] * leaves[1][:, None]).t().clone()
    tensors["t6"] = leaves[0] * 1
    return leaves, tensors


def outcome(lib, leaves, tensors, used):
    """Values, gradients and second gradients, as far as each can be had."""
    found = [tensor.detach().numpy().copy() for tensor in tensors.values()]
    try:
        loss = sum((tensors[name] * (n + 1)).sin().sum() for n, name in enumerate(used))
        for _ in range(2):
            grads = lib.autograd.grad(loss, leaves, create_graph=True, materialize_grads=True)
            found += [grad.detach().numpy() for grad in grads]
            loss = sum(grad.sin().sum() for grad in grads)
    except RuntimeError:
        pass
    return found


def run_program(seed):
    """Compare one program, and return whether PyTorch could differentiate it twice."""
    rng, lines = random.Random(seed), []
    (our_leaves, ours), (their_leaves, theirs) = start(tinytensor), start(torch)
    try:
        for _ in range(rng.randrange(4, 24)):
            line = some_line(rng, theirs)
            try:
                exec(line, {}, theirs)
            except (RuntimeError, IndexError):
                continue
            lines.append(line)
            exec(line, {}, ours)
        used = rng.sample(list(theirs), k=4)
        lines.append(f"# the loss uses {used}")
        expected = outcome(torch, their_leaves, theirs, used)
        actual = outcome(tinytensor, our_leaves, ours, used)
        # PyTorch saves more values than it needs, so it may stop at a write where we go on.
        assert len(actual) >= len(expected), "backward was refused"
        for one, other in zip(actual, expected, strict=False):
            np.testing.assert_allclose(one, other, rtol=1e-6, atol=1e-8)
    except Exception as error:
        raise AssertionError("\n".join([f"program {seed}:", *lines])) from error
    return len(expected) == len(theirs) + 2 * len(their_leaves)


def test_random_programs_match_pytorch():
    assert sum(run_program(seed) for seed in range(COUNT)) > COUNT / 2
