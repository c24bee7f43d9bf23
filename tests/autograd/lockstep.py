"""Runs one random program on tinytensor and on PyTorch, a statement at a time, and compares.

`python -m tests.autograd.lockstep 100000` runs that many from a plain seeded generator, which is
many times cheaper than Hypothesis. A second number is the first seed.
"""

import collections
import ctypes
import functools
import random
import re
import sys
import warnings

import numpy as np
import torch

import tinytensor
from tests.autograd import statements
from tests.harness.bridge import bytes_of, name_of
from tests.harness.calls import REFUSALS, lacks_kernel
from tests.harness.compare import assert_same_strides

PRECISION = {"float16": 1e-2, "bfloat16": 6e-2, "float32": 2e-5, "complex64": 2e-5}
LARGEST = 200  # a program ends once a value is beyond this, before rounding hides everything
REFRESH = "a.grad_fn\n"  # or PyTorch takes an old view of a newly tracked base for a leaf
GAPS_OF_PYTORCH = (
    *("INTERNAL ASSERT FAILED", "have a last dimension", "isFloatingType(grad"),
    "clamp is not supported for complex",
)
HELPERS = {name: getattr(statements, name) for name in ("values", "mask", "places", "fit")}


@functools.cache
def compiled(source):
    """`function(lib, a, b, tensors)`. If the source assigns to `new`, that is the result."""
    scope = {**HELPERS, "backward": backward, "grad": grad}
    body = source.replace("\n", "\n ")
    exec(f"def statement(lib, a, b, t):\n new = None\n {body}\n return new", scope)
    return scope["statement"]


def loss_of(lib, outputs):
    """A real number with a different weight, and curvature, for every element."""
    total = 0
    for output in outputs:
        if output.is_complex():
            output = output.real + 2 * output.imag
        weights = lib.arange(1, output.numel() + 1, dtype=lib.float64).view(output.shape)
        total = total + (output + weights).sin().sum()
    return total


def backward(lib, outputs, **options):
    loss_of(lib, outputs).backward(**options)


def grad(lib, outputs, inputs, **options):
    """Dense gradients. The product with 0 makes even a constant one require grad."""
    found = lib.autograd.grad(loss_of(lib, outputs), inputs, allow_unused=True, **options)
    with lib.set_grad_enabled(options.get("create_graph", False)):
        return [
            (x * 0 if one is None else x * 0 + one).clone(memory_format=lib.contiguous_format)
            for x, one in zip(inputs, found, strict=True)
        ]


def numbers(tensor):
    return np.array(tensor.tolist(), dtype=complex)


def memory_of(tensor):
    return tensor.untyped_storage().data_ptr()


def offsets_of(tensor):
    """Where the elements lie. A stride of 0 adds none."""
    offsets = [tensor.storage_offset()]
    for size, stride in zip(tensor.shape, tensor.stride(), strict=True):
        offsets = [at + n * stride for at in offsets for n in range(size if stride else 1)]
    return offsets


def overlaps_itself(tensor):
    """Whether elements coincide other than by a stride of 0, which both libraries notice."""
    return not tensor.is_contiguous() and len(set(offsets := offsets_of(tensor))) < len(offsets)


class Lockstep:
    """The tensors of one program in both libraries. Each rule adds a statement, using `pick`."""

    def __init__(self, pick, counts):
        self.pick, self.counts = pick, counts
        self.dtypes = statements.DTYPES[pick(("wide", "wide", "real", "real", "complex", "narrow"))]
        self.ours, self.theirs, self.history = [], [], []
        self.maybe_saved = set()  # the memory that some recorded call has read or written
        self.untaped = set()  # the memory that may have changed behind the back of a graph
        self.precision, self.scale, self.ended = 1e-9, 1, False
        for _ in range(2):
            self.create()
        self.run("new = a.clone()", 0, 0)

    # The rules.

    def create(self):
        self.run("new = " + statements.new_tensor(self.pick, self.dtypes))

    def view(self):
        a, b = self.some(), self.some()
        source = statements.view(self.pick, self.theirs[a])
        if self.run("new = " + source, a, b) and "as_strided" in source:
            # Elements outside the input get a gradient only once the view's node is rebuilt,
            # and the libraries do that at different times.
            strays = set(offsets_of(self.theirs[-1])) - set(offsets_of(self.theirs[a]))
            self.ended |= bool(strays) and self.theirs[a]._base is not None

    def compute(self):
        a, b = self.some(), self.some()
        source = statements.computation(self.pick, self.theirs[a], self.dtypes)
        self.note_saved(a, b)
        if self.run("new = " + source, a, b):
            self.note_saved(-1)
            # Once PyTorch rebuilds a view of an expanded leaf, it evens out the leaf's gradient.
            self.ended |= "requires_grad_" in source and 0 in self.theirs[-1].stride()
            if "detach" in source:
                self.untaped.add(memory_of(self.theirs[a]))

    def write(self):
        a, b = self.some(self.is_writable), self.some()
        target, mode = self.theirs[a], self.pick((*["recorded"] * 6, "no_grad", "detach", "data"))
        if overlaps_itself(target):  # the outcome is not defined
            return
        source = statements.write(self.pick, target)
        if mode == "data" and memory_of(target) in self.maybe_saved:
            source = "a.copy_(a.clone())"  # the libraries save different values, here unguarded
        if mode == "recorded":
            self.note_saved(a, b)
        else:
            self.untaped.add(memory_of(target))
        opening = {
            "recorded": "",
            "no_grad": "with lib.no_grad(): ",
            "detach": "a, b = a.detach(), b.detach(); ",
            "data": "a, b = a.data, b.data; ",
        }
        # We read overlapping operands first. PyTorch does so only if it is given a copy.
        apart = memory_of(target) == memory_of(self.theirs[b]) and re.search(r"\bb\b", source)
        theirs = (REFRESH if mode == "recorded" else "") + ("b = b.clone()\n" if apart else "")
        self.run(opening[mode] + source, a, b, theirs)
        if not (target.is_floating_point() or target.is_complex()):
            self.ended |= target.requires_grad  # PyTorch lets a fill do this to integers
        self.compare_again(a)

    def reshape(self):
        a = self.some(self.is_writable)
        if self.theirs[a].retains_grad or any(x.is_complex() for x in self.theirs):
            return  # PyTorch goes on with the old shape, for this gradient or for real views
        self.untaped.add(memory_of(self.theirs[a]))
        self.run(statements.reshaping(self.pick, self.theirs[a]), a, a, REFRESH)
        self.compare_again(a)

    def retain_grad(self):
        a = self.some(is_tracked)
        if self.theirs[a]._base is None:
            self.run("a.retain_grad()", a, a)

    def differentiate(self):
        a, b = self.some(is_tracked), self.some(is_tracked)
        options = self.pick(("", "retain_graph=True", "retain_graph=True", "create_graph=True"))
        wanted = self.some_input(is_tracked)
        if self.pick((True, False)):
            is_view = self.theirs[wanted]._base is not None
            inputs = self.pick(("", "", "" if is_view else f"inputs=[t[{wanted}]], "))
            if self.run(f"backward(lib, [a, b], {inputs}{options})", a, b):
                self.compare_grads()
        else:
            inputs = f"[t[{wanted}], t[{self.some_input(is_tracked_leaf)}]]"
            self.run(f"new = grad(lib, [a, b], {inputs}, {options})", a, b)
            self.note_saved(*range(len(self.theirs)))

    def finish(self):
        """Compare every tensor, and then the gradients through the latest."""
        for n in range(len(self.theirs)):
            self.compare_again(n)
        tracked = [n for n, tensor in enumerate(self.theirs) if is_tracked(tensor)]
        if tracked and self.run("backward(lib, [a, b])", tracked[-1], tracked[len(tracked) // 2]):
            self.compare_grads()

    # Choosing operands.

    def some(self, suits=None):
        """The number of a tensor: usually one that `suits`, and more often a recent one."""
        choices = range(len(self.theirs))
        if suits and self.pick(range(12)) < 11:
            choices = [n for n in choices if suits(self.theirs[n])] or choices
        return self.pick([*choices[::-1], *choices[-3:]])

    def some_input(self, suits):
        """After an unrecorded write PyTorch gives a view a new node, and forgets its uses."""
        tensor = self.theirs[n := self.some(suits)]
        return 0 if tensor._base is not None and memory_of(tensor) in self.untaped else n

    def is_writable(self, tensor):
        base = tensor if tensor._base is None else tensor._base
        return not is_tracked_leaf(base)

    def note_saved(self, *chosen):
        self.maybe_saved.update(memory_of(self.theirs[n]) for n in chosen)

    # Running and comparing.

    def run(self, source, a=None, b=None, their_opening=""):
        """Run one statement in both libraries, and return whether it was valid."""
        if self.ended:
            return False
        self.history.append((source, a, b, their_opening, len(self.theirs)))
        self.counts["statements"] += 1
        theirs = attempt(torch, self.theirs, their_opening + source, a, b)
        ours = attempt(tinytensor, self.ours, source, a, b)
        is_pass = "backward(" in source or " grad(" in source
        if isinstance(theirs, Exception):
            if isinstance(ours, Exception):
                same_type = isinstance(ours, type(theirs)) or self.may_accept(theirs)
                assert same_type or self.is_degenerate(a, b), (ours, theirs)
                self.counts["refused by both"] += 1
                self.ended = is_pass and "does not require grad" not in str(theirs)  # part way
                return False
            if not (is_pass and needs_saved_values(theirs)):
                allowed = self.may_accept(theirs) or self.is_degenerate(a, b)
                assert allowed, f"PyTorch alone raises {theirs!r}"
                self.counts["refused by PyTorch alone"] += 1
                self.ended = True
                return False
            theirs = self.replay_with_copies()
        if isinstance(ours, Exception):
            if "share one memory location" not in str(ours) and not self.is_degenerate(a, b):
                raise ours
            self.counts["refused by us alone"] += 1
            self.ended = True
            return False
        self.counts["backward passes"] += is_pass
        if is_pass:
            for one, other in zip(ours or (), theirs or (), strict=True):
                self.add(one, other)
        elif theirs is not None:
            self.add(ours, theirs)
        return True

    def is_degenerate(self, a, b):
        """With no elements to work on, PyTorch skips some of its checks and trips over others."""
        return not (self.theirs[a].numel() and self.theirs[b].numel())

    def may_accept(self, error):
        """Whether docs/differences.md says that we lack this refusal of PyTorch's."""
        if "returns multiple views" in str(error):
            return bool(self.untaped)
        if str(error).startswith("a leaf Variable"):  # said wrongly of a view in `a[i] *= b`
            return "] *= " in self.history[-1][0]
        if "more than one element of the written-to" in str(error):
            return self.history[-1][0].endswith("= 3")  # one value goes everywhere
        return lacks_kernel(error) or any(words in str(error) for words in GAPS_OF_PYTORCH)

    def replay_with_copies(self):
        """PyTorch saves more than we do, so it may refuse a pass that we finish.

        Our result must then be what it gives when it saves copies and frees nothing.
        """
        self.counts["passes checked by replay"] += 1
        self.theirs = []
        with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda copy: copy):
            for source, a, b, opening, count in self.history:
                assert len(self.theirs) == count
                if is_freeing(source):
                    source = source[:-1].rstrip(", ") + ", retain_graph=True)"
                new = attempt(torch, self.theirs, opening + source, a, b)
                added = [new] if isinstance(new, torch.Tensor) else new
                self.theirs += added if isinstance(added, list) else []
        assert not isinstance(new, Exception), f"raised nothing, where PyTorch raises {new!r}"
        del self.theirs[count:]
        self.ended = True
        return new

    def add(self, ours, theirs):
        self.ours.append(ours)
        self.theirs.append(theirs)
        self.precision = max(self.precision, PRECISION.get(name_of(theirs.dtype), 0))
        assert ours.requires_grad == theirs.requires_grad, "requires_grad differs"
        self.compare(ours, theirs)

    def compare_again(self, n):
        if not self.ended:
            self.compare(self.ours[n], self.theirs[n])

    def compare(self, ours, theirs):
        """The same geometry and values. Rounding is then undone, so that it cannot add up."""
        form, expected = (ours.shape, str(ours.dtype)), (theirs.shape, str(theirs.dtype))
        assert form == expected, f"got {form}, expected {expected}"
        if ours.stride() != theirs.stride():
            if self.has_ambiguous_order(ours, theirs):
                self.counts["ended by the order of dimensions"] += 1
                self.ended = True
                return
            assert_same_strides(ours, theirs)
        if not theirs.numel():
            return
        assert ours.storage_offset() == theirs.storage_offset(), "the offsets differ"
        memory, expected = bytes_of(ours), bytes_of(theirs)
        assert len(memory) == len(expected), "the storages differ in size"
        largest = np.abs(wanted := numbers(theirs)).max()
        if not largest < LARGEST:
            self.ended = True
            return
        self.scale = max(self.scale, largest)
        if memory != expected:
            self.assert_close(numbers(ours), wanted)
            if len(memory) == theirs.numel() * theirs.element_size() and theirs.is_contiguous():
                ctypes.memmove(memory_of(ours), expected, len(expected))

    def has_ambiguous_order(self, ours, theirs):
        """The stride of a size of 1 leads nowhere, yet now and then it orders PyTorch's result."""
        operands = [self.theirs[n] for n in self.history[-1][1:3] if n is not None]
        has_one = any(1 in operand.shape for operand in operands)
        return has_one and ours.is_contiguous() and not theirs.is_contiguous()

    def compare_grads(self):
        for n, (ours, theirs) in enumerate(zip(self.ours, self.theirs, strict=True)):
            one, other = ours.grad, theirs.grad
            if one is not None or other is not None:
                found, wanted = (0 if x is None else numbers(x) for x in (one, other))
                self.assert_close(found, wanted, f"t[{n}].grad")
                self.counts["gradients"] += 1

    def assert_close(self, found, wanted, what="the result"):
        if np.size(wanted) and np.size(found) and (largest := np.abs(wanted).max()) < LARGEST**2:
            error = np.abs(found - wanted).max()
            bound = self.precision * self.scale * (1 + largest)
            assert error <= bound, f"{what} is\n{found}\nand not\n{wanted}"

    def listing(self):
        return "\n".join(
            f"a, b = t[{a}], t[{b}]; {source}  # len(t) == {count}"
            for source, a, b, _, count in self.history
        )


def attempt(lib, tensors, source, a, b):
    try:
        operands = (None, None) if a is None else (tensors[a], tensors[b])
        return compiled(source)(lib, *operands, tensors)
    except REFUSALS as error:
        return error


def is_tracked(tensor):
    return tensor.requires_grad


def is_tracked_leaf(tensor):
    return tensor.requires_grad and tensor._base is None and tensor.is_leaf


def is_freeing(source):
    return ("backward(" in source or " grad(" in source) and "_graph" not in source


def needs_saved_values(error):
    return "modified by an inplace operation" in str(error) or "a second time" in str(error)


RULES = (
    *[Lockstep.view] * 6,
    *[Lockstep.compute] * 4,
    *[Lockstep.write] * 7,
    *[Lockstep.differentiate] * 2,
    *(Lockstep.create, Lockstep.reshape, Lockstep.retain_grad),
)


def run_program(seed, counts):
    pick = random.Random(seed).choice
    program = Lockstep(pick, counts)
    try:
        for _ in range(pick(range(4, 20))):
            if not program.ended:
                pick(RULES)(program)
        program.finish()
    except Exception as error:
        raise AssertionError(f"program {seed}:\n{program.listing()}") from error
    counts["programs"] += 1


def main(count, first=0):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    counts = collections.Counter(failures=0)
    for seed in range(first, first + count):
        try:
            run_program(seed, counts)
        except AssertionError as error:
            counts["failures"] += 1
            print(f"{error}\n{error.__cause__!r}\n", flush=True)
        if (seed + 1) % 5000 == 0 or seed == first + count - 1:
            print(", ".join(f"{number} {what}" for what, number in counts.items()), flush=True)
    return counts["failures"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
