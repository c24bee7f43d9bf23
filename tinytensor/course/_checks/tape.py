"""Lesson 4: the tape."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any
from unittest import mock

import tinytensor as tt
from tinytensor import Tensor, nn
from tinytensor.autograd import tape
from tinytensor.course._checks import (
    Rules,
    Spy,
    Wrong,
    call,
    close,
    expect,
    pair,
    perceptron,
    same_gradients,
    spirals,
    train,
    trial,
    with_saved,
)


def _without_the_engine() -> Any:
    refusal = Wrong("uses the library's backward pass, which this exercise is to do without")
    return mock.patch.object(tape.BackwardPass, "run", side_effect=refusal)


def check_numerical_gradient(work: ModuleType) -> None:
    def cubes(input: Tensor) -> Tensor:
        return input.pow(3).sum()

    def steep(input: Tensor) -> Tensor:
        return (1000 * input).square().sum()

    matrix = tt.randn(3, 2, dtype=tt.float64)
    for function, input, wanted, hint in [
        (cubes, matrix[0], 3 * matrix[0] ** 2, "Up and down are 2e-6 apart."),
        (cubes, matrix.t(), 3 * matrix.t() ** 2, "The input may have any shape and strides."),
        (steep, 0 * matrix, 0 * matrix, "Step both ways, so that the curvature cancels."),
    ]:
        with _without_the_engine():
            close(call(work.numerical_gradient, function, input), wanted, hint)


def check_matmul_rule(work: ModuleType) -> None:
    hint = "Only one order of the factors and transposes fits (m, k) times (k, n)."
    for m, k, n in [(3, 3, 3), (2, 5, 4)]:
        first, second, grad = tt.randn(m, k), tt.randn(k, n), tt.randn(m, n)
        with _without_the_engine():
            found = pair(call(work.matmul_rule, grad, first, second), "the two gradients")
        close(found[0], grad @ second.T, hint, what="the gradient of first")
        close(found[1], first.T @ grad, hint, what="the gradient of second")


def check_softmax_rule(work: ModuleType) -> None:
    for shape, hint in [
        ((5,), "Each input moves every result in its row, and not only its own."),
        ((4, 4), "Sum within each row, and keep that dimension."),
        ((2, 3, 50), "The rows lie along the last dimension."),
    ]:
        input, grad = tt.randn(shape, requires_grad=True), tt.randn(shape)
        result = input.softmax(-1)
        with _without_the_engine(), Rules(most_elements=input.numel()):
            found = call(work.softmax_rule, grad, result.detach())
        close(found, tt.autograd.grad(result, input, grad)[0], hint)


def check_Swish(work: ModuleType) -> None:
    trial.call = "Swish.apply(input)"
    input = tt.randn(4, 5, requires_grad=True)
    found, saved = with_saved(work.Swish.apply, input)
    wanted = nn.functional.silu(input)
    close(found, wanted)
    expect(
        not any(isinstance(value, Tensor) for value in vars(found.grad_fn).values()),
        "keeps a tensor as an attribute of ctx, where backward can neither check nor free it; "
        "use ctx.save_for_backward",
    )
    expect(len(saved) == 1, f"saves {len(saved)} tensors; save one, and compute the rest again")
    same_gradients(found, wanted, "Use the product rule, and multiply by `grad`.", input=input)


def _shared(x: Tensor, w: Tensor) -> Tensor:
    hidden = (x * w).tanh()
    return (hidden.exp().sin() * hidden).sum()


def _aliased(x: Tensor, w: Tensor) -> Tensor:
    one, two = x.sin(), (x * w).cos()
    return ((one * two + (one + two)) * x.detach()).sum()


def _repeated(step: Callable[[Tensor], Tensor], times: int, x: Tensor, w: Tensor) -> Tensor:
    return functools.reduce(lambda value, _: step(value), range(times), x * w).sum()


def _run_each_node_once() -> Any:
    apply, seen = tape.OperatorNode.apply, set()

    def once(node: tape.OperatorNode, *args: Any) -> Any:
        expect(
            node.order not in seen,
            f"ran the node of {node.operator} twice. Wait until all of its gradient has arrived: "
            "of the waiting nodes, take the one with the lowest `order`.",
        )
        seen.add(node.order)
        return apply(node, *args)

    return mock.patch.object(tape.OperatorNode, "apply", once)


def check_backward(work: ModuleType) -> None:
    cases: list[tuple[str, tuple[int, ...], Any, str]] = [
        ("(x * w).sum()", (3, 4), lambda x, w: (x * w).sum(), "The first gradient is 1."),
        ("(2 * x - w).sum()", (3, 4), lambda x, w: (2 * x - w).sum(), "Skip edges that are None."),
        ("(x * x * w).sum()", (3, 4), lambda x, w: (x * x * w).sum(), "Gradients that meet add."),
        ("a result that is used twice", (3, 4), _shared, "Gradients that meet add."),
        (
            "(x * w).sum(), where w is broadcast",
            (4,),
            lambda x, w: (x * w).sum(),
            "A rule leaves broadcasting to you: sum its gradient to `edge.shape`.",
        ),
        (
            "a sum whose two inputs are used again",
            (3, 4),
            _aliased,
            "The rule of + gives one tensor to both inputs, so do not add to it in place.",
        ),
        ("40 diamonds", (3, 4), functools.partial(_repeated, lambda v: v / 2 + v / 2, 40), ""),
        ("a chain of 3000 nodes", (3, 4), functools.partial(_repeated, tt.neg, 3000), ""),
    ]
    for title, shape, function, hint in cases:
        trial.call = f"backward(loss), for {title}"
        x, w = tt.randn(3, 4, requires_grad=True), tt.randn(shape, requires_grad=True)
        wanted, loss = tt.autograd.grad(function(x, w), (x, w)), function(x, w)
        with _without_the_engine(), _run_each_node_once():
            try:
                work.backward(loss)
            except RecursionError:
                raise Wrong("ran out of stack; use a loop in place of recursion") from None
            except RuntimeError as error:
                raise Wrong(f"RuntimeError: {error}\n{hint}") from error
        for name, leaf, gradient in zip("xw", (x, w), wanted, strict=True):
            if leaf.grad is None:
                raise Wrong(f"{name}.grad is None; apply the nodes of leaves too")
            close(leaf.grad, gradient, hint, what=f"{name}.grad")
            expect(leaf.grad.grad_fn is None, "the pass was recorded; run it under no_grad")


def check_training(work: ModuleType) -> str:
    work.Swish.backward = rule = Spy(work.Swish.backward)
    with _without_the_engine():
        outcome = train(perceptron(work.Swish.apply), spirals(), 80, backward=work.backward)
    expect(rule.calls == 160, f"Swish.backward ran {rule.calls} times for 2 layers and 80 steps")
    return f"with your engine and your Swish, {outcome}"
