"""Lesson 5: in-place writes and version counters."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import tinytensor as tt
from tinytensor import Tensor, nn
from tinytensor.course._checks import (
    Spy,
    Wrong,
    call,
    close,
    expect,
    pair,
    perceptron,
    same_gradients,
    shares_memory,
    spirals,
    train,
    trial,
    with_saved,
)


def check_Saved(work: ModuleType) -> None:
    writes: dict[str, Any] = {
        "x.add_(1)": lambda x: x.add_(1),
        "x[0].zero_(), a write through a view": lambda x: x[0].zero_(),
        "x.mul_(1), which changes no value but is a write": lambda x: x.mul_(1),
    }
    for title, write in writes.items():
        trial.call = "Saved(x).unpack(), where x was written to before it was saved"
        x = tt.randn(2, 3).add_(1)
        saved = work.Saved(x)
        found = saved.unpack()
        close(found, x)
        expect(shares_memory(found, x), "returned a copy, which doubles the memory")
        trial.call = f"unpack() after {title}"
        write(x)
        try:
            saved.unpack()
        except RuntimeError:
            continue
        raise Wrong(
            "raised no RuntimeError. Compare `_version` with what it was; `.data` has its own."
        )


def check_recurrence(work: ModuleType) -> None:
    inputs, weight = tt.randn(5, 3, requires_grad=True), tt.randn(3, 3, requires_grad=True)
    states = [tt.zeros(3)]
    for input in inputs:
        states.append((states[-1] @ weight + input).tanh())
    found, wanted = call(work.recurrence, inputs, weight), tt.stack(states[1:])
    close(found, wanted)
    hint = "Each state depends on the one before it, and the tape must see that."
    try:
        same_gradients(found, wanted, hint, inputs=inputs, weight=weight)
    except RuntimeError as error:
        raise Wrong(f"{error}\nWhich tensors share a counter with the one that @ saves?") from None


def check_write_rule(work: ModuleType) -> None:
    for index in [1, (slice(None), slice(1, None, 2)), (2, 3)]:
        old, grad = tt.randn(3, 4, requires_grad=True), tt.randn(3, 4)
        factor = tt.randn(old[index].shape, requires_grad=True)
        found = call(work.write_rule, grad, old.detach(), index, factor.detach())
        found = pair(found, "the gradients of old and of factor")
        new = old.clone()
        new[index] *= factor
        wanted = tt.autograd.grad(new, (old, factor), grad)
        hint = "Outside the region, `grad` passes as it is. Inside, it passes through the product."
        close(found[0], wanted[0], hint, what="the gradient of old")
        hint = "The product saw the values from before the write."
        close(found[1], wanted[1], hint, what="the gradient of factor")


def check_LeakyInPlace(work: ModuleType) -> None:
    trial.call = "LeakyInPlace.apply(hidden)"
    x = tt.randn(4, 5, requires_grad=True)
    hidden, wanted = x.clone(), nn.functional.leaky_relu(x, 0.1)
    found, saved = with_saved(work.LeakyInPlace.apply, hidden)
    close(found, wanted)
    expect(shares_memory(found, hidden), "returned new memory; write to the input, and return it")
    expect(
        found is hidden,
        "the input has new values but its old history; call ctx.mark_dirty(input)",
    )
    saved += [value for value in vars(found.grad_fn).values() if isinstance(value, Tensor)]
    expect(
        all(shares_memory(tensor, hidden) for tensor in saved),
        "saves a copy or a mask, and so spares no memory; the result has the input's signs",
    )
    seed = tt.randn(4, 5)
    kept = seed.clone()
    (gradient,) = tt.autograd.grad(found, x, seed)
    expect(tt.equal(seed, kept), "backward wrote to `grad`, which other nodes may be sharing")
    close(gradient, tt.autograd.grad(wanted, x, seed)[0], what="the gradient")


def check_Momentum(work: ModuleType) -> None:
    ours, unused = nn.Parameter(tt.randn(5)), nn.Parameter(tt.randn(2))
    theirs, address = nn.Parameter(ours.detach().clone()), ours.data_ptr()
    optimizers = work.Momentum([unused, ours], 0.1, 0.9), tt.optim.SGD([theirs], 0.1, 0.9)
    hints = [
        "`p = p - ...` only rebinds a name. Write in place, under no_grad.",
        "Keep the velocity from step to step, in memory of its own: `.grad` is zeroed in place.",
    ]
    for step in range(4):
        trial.call = f"step {step + 1} of Momentum, with one parameter whose .grad is None"
        version = ours._version
        for parameter, optimizer in zip((ours, theirs), optimizers, strict=True):
            optimizer.zero_grad(set_to_none=False)
            parameter.sin().sum().backward()
            optimizer.step()
        close(ours, theirs, hints[min(step, 1)], what="the parameter")
        expect(ours.data_ptr() == address, "the parameter has new memory; write in place")
        expect(
            ours._version > version,
            "the parameter changed but its version did not, so a graph that saved it would give "
            "wrong gradients in silence; use no_grad in place of `.data`",
        )


def check_training(work: ModuleType) -> str:
    work.LeakyInPlace.backward = rule = Spy(work.LeakyInPlace.backward)
    model = perceptron(work.LeakyInPlace.apply)
    outcome = train(model, spirals(), 120, optimizer=work.Momentum(model.parameters(), 0.2, 0.9))
    expect(rule.calls == 240, f"your backward ran {rule.calls} times for 2 layers and 120 steps")
    return f"with your activation and your optimizer, {outcome}"
