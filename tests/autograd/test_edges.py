import gc
import weakref

import pytest

import tinytensor as tt
from tests.harness.programs import check_program, check_refused


def chain(lib):
    x, w = lib.rand(3, requires_grad=True), lib.rand(3, requires_grad=True)
    hidden = x * w
    return x, w, hidden, hidden.sin()


def test_edges_stand_for_outputs_and_inputs():
    def program(lib):
        x, w, hidden, y = chain(lib)
        edge, grad, seed = lib.autograd.graph.get_gradient_edge, lib.autograd.grad, lib.rand(3)
        by_hand = lib.autograd.graph.GradientEdge(hidden.grad_fn, 0)
        found = grad(edge(y), [edge(x), edge(hidden), by_hand, w], seed, retain_graph=True)
        found += grad(edge(y.sum()), edge(w), retain_graph=True)
        lib.autograd.backward([edge(y)], [seed], inputs=[edge(x)])
        return found, x.grad, w.grad, edge(x.unbind()[2]).output_nr

    check_program(program)


def test_an_edge_keeps_the_value_from_before_a_write():
    x = tt.ones(2, requires_grad=True)
    y = x * 2
    edge = tt.autograd.graph.get_gradient_edge(y)
    assert tt.autograd.grad(y.mul_(3).sum(), edge)[0].tolist() == [3, 3]


@pytest.mark.parametrize(
    "text",
    [
        "edge(y.detach())",
        "grad(edge(y), x)",
        "grad(edge(y), x, y[:2])",
        "grad(x.sum(), edge(y), materialize_grads=True)",
        "graph.register_multi_grad_hook([x], print, mode='some')",
    ],
)
def test_bad_uses_are_refused(text):
    def program(lib):
        graph, (x, _, _, y) = lib.autograd.graph, chain(lib)
        names = {"graph": graph, "edge": graph.get_gradient_edge, "grad": lib.autograd.grad}
        eval(text, names | {"x": x, "y": y})

    check_refused(program)


@pytest.mark.parametrize("mode", ["all", "any"])
def test_a_multi_grad_hook_runs_once_in_each_pass_with_what_that_reaches(mode):
    def program(lib):
        (x, w, hidden, y), calls = chain(lib), []
        parts = y.unbind()
        watched = [hidden, w, lib.rand(1, requires_grad=True), parts[0], parts[1]]

        def note(grads):
            grads = grads if mode == "all" else [grads]
            calls.append([None if grad is None else grad.clone() for grad in grads])

        handle = lib.autograd.graph.register_multi_grad_hook(watched, note, mode=mode)
        y.sum().backward(retain_graph=True)
        y.sum().backward(retain_graph=True, inputs=[x])
        (parts[0] * parts[1]).backward(retain_graph=True)
        handle.remove()
        y.sum().backward()
        return calls

    check_program(program)


def test_a_multi_grad_hook_runs_before_the_pass_goes_on_and_holds_no_graph():
    (x, _, hidden, y), calls = chain(tt), []
    parts = y.unbind()
    tt.autograd.graph.register_multi_grad_hook([hidden, *parts], lambda _: calls.append(x.grad))
    parts[0].backward()
    node = weakref.ref(hidden.grad_fn)
    gc.disable()
    try:
        del hidden, y, parts
        assert calls == [None] and node() is None
    finally:
        gc.enable()
