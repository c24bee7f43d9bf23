"""Runs spoiled calls in forked children, under caps on memory and time, and reports the faults.

A fault is a child that dies, a call that does not end, an exception that speaks of a broken
extension, or a tensor that reaches outside its storage. Any other exception is a fair answer.
"""

import collections
import contextlib
import ctypes
import faulthandler
import mmap
import os
import random
import re
import resource
import signal
import sys
import traceback
import warnings

import numpy as np
import scipy.linalg

import tinytensor as tt
from tests.fuzz import mutations
from tests.fuzz.seeds import targets
from tests.harness.bridge import map_leaves, tensors_in
from tests.harness.limits import SANITIZED, memory_cap
from tinytensor._cext import parallel
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.views import elements_needed

MEMORY = 128 << 20  # bytes for one call
SECONDS = 15 if SANITIZED else 4  # of the processor, for one call
GLANCE = 0.1  # seconds for a call on a vast expanded tensor, which may rightly take years
REPEATING = re.compile("polynomial|mvlgamma|multigammaln|lowrank")  # as may a vast count of steps


class Progress(ctypes.Structure):
    """What a child is doing, in memory that its parent can read after it has died."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("target", "trial", "returned", "raised", "vast")),
        ("call", ctypes.c_char * 4000),
    )


def describe(value):
    if not isinstance(value, tt.Tensor):
        return value
    values = value.flatten().tolist() if 0 < value.numel() <= 12 else ""
    return f"{value.dtype} {tuple(value.shape)} {value.stride()}+{value.storage_offset()} {values}"


def is_vast(tensor):
    return tensor.numel() > mutations.MOST_STORED


def check_tensors(value):
    for tensor in tensors_in(value):
        geometry = tensor.shape, tensor.stride(), tensor.storage_offset()
        if elements_needed(*geometry) * tensor.itemsize > len(tensor.untyped_storage()):
            raise SystemError(f"{geometry} reaches past its storage")
        if tensor.numel() and min((*tensor.stride(), tensor.storage_offset())) < 0:
            raise SystemError(f"{geometry} reaches before its storage")


def build_call(seed, chance):
    """`(args, kwargs)`, in which some tensors may be the same, need a gradient or be `out`."""
    args, kwargs = mutations.spoil_call(seed.args, seed.kwargs, seed.defaults, chance)
    if isinstance(seed.function, Operator) and chance.random() < 0.05:
        like = [leaf for leaf in mutations.leaves_of(args) if isinstance(leaf, mutations.Plan)]
        kwargs["out"] = mutations.spoil_plan(
            chance.choice([*like, mutations.any_plan(chance)]), chance
        )
    made, with_grad = [], chance.random() < 0.5 and not seed.name.endswith("_")

    def make(value):
        if not isinstance(value, mutations.Plan):
            return value
        tensor = chance.choice(made) if made and chance.random() < 0.03 else value.make(chance)
        made.append(tensor)
        return tensor.requires_grad_(
            with_grad and (tensor.is_floating_point() or tensor.is_complex())
        )

    return map_leaves(make, (args, kwargs))


def spoiling_saved_tensors(chance):
    """Backward gets something else than was saved, as after a lossy hook or a write by NumPy."""

    def unpack(tensor):
        if is_vast(tensor) or chance.random() < 0.5:
            return tensor
        return mutations.spoil_plan(mutations.planned(tensor), chance).make(chance)

    return tt.autograd.graph.saved_tensors_hooks(tt.Tensor.detach, unpack)


def run_trial(seed, chance, progress):
    progress.call, progress.vast = b"making the arguments", False
    args, kwargs = build_call(seed, chance)
    threads = chance.choice((1, 3))
    text = f"{seed.name}{map_leaves(describe, (args, kwargs))} on {threads} threads"
    progress.call = text.encode()[:3999]
    progress.vast = any(map(is_vast, tensors_in((args, kwargs))))
    progress.vast |= bool(REPEATING.search(seed.name))
    signal.setitimer(signal.ITIMER_PROF, GLANCE if progress.vast else SECONDS)
    parallel.use_threads(threads)
    try:
        with spoiling_saved_tensors(chance) if chance.random() < 0.1 else contextlib.nullcontext():
            result = seed.function(*args, **kwargs)
    finally:
        check_tensors((args, kwargs))
    check_tensors(result)
    for tensor in tensors_in(result)[:4]:
        if tensor.requires_grad and not is_vast(tensor):
            layout = chance.choice(("packed", *mutations.LAYOUTS))
            grad = mutations.Plan(np.ones(1), tuple(tensor.shape), tensor.dtype, layout)
            tensor.backward(grad.make(chance), retain_graph=True)


def work(names, trials, seed, progress):
    """The life of a child: every trial from the one that `progress` names."""
    warnings.simplefilter("ignore")
    faulthandler.disable()  # the parent does the reporting
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    sys.unraisablehook = lambda report: (sys.__unraisablehook__(report), os._exit(1))
    while progress.target < len(names):
        name = names[progress.target]
        progress.call, progress.vast = b"making the seeds", False
        signal.setitimer(signal.ITIMER_PROF, 10 * SECONDS)
        seeds = targets()[name]()
        with memory_cap(MEMORY):
            while progress.trial < trials:
                chance = random.Random(f"{seed} {name} {progress.trial}")
                tt.manual_seed(progress.trial)
                signal.setitimer(signal.ITIMER_PROF, SECONDS)
                try:
                    run_trial(chance.choice(seeds), chance, progress)
                    progress.returned += 1
                except SystemError:
                    raise
                except Exception:
                    progress.raised += 1
                progress.trial += 1
        progress.target, progress.trial = progress.target + 1, 0


def fuzz(names, trials, seed=0, report=lambda fault: None):
    """Try each target `trials` times. Returns the faults, and how many calls ended in each way."""
    progress = Progress.from_buffer(mmap.mmap(-1, ctypes.sizeof(Progress)))
    faults, counts = [], collections.Counter()
    for library in (np, scipy):  # each one's OpenBLAS exits if it cannot have its first buffer
        library.linalg.inv(np.eye(200) + 1)
    while progress.target < len(names):
        sys.stdout.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside idle threads
            child = os.fork()
        if child == 0:
            try:
                work(names, trials, seed, progress)
            except BaseException:
                traceback.print_exc(limit=-4)
                os._exit(1)
            os._exit(0)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            raise
        if status == -signal.SIGPROF and progress.vast:
            counts["stopped"] += 1
        elif status != 0:
            ending = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            ending = "no end" if status == -signal.SIGPROF else ending
            place = f"{names[progress.target]}, trial {progress.trial}"
            faults.append(f"{ending}: {place}: {progress.call.decode(errors='replace')}")
            report(faults[-1])
        progress.trial += 1
        if progress.call == b"making the seeds":
            progress.target, progress.trial = progress.target + 1, 0
    counts.update(returned=progress.returned, raised=progress.raised, faults=len(faults))
    return faults, counts
