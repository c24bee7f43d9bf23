import threading

import pytest

import tinytensor
from tests.harness.programs import check_program
from tinytensor.autograd import graph


def test_hooks_replace_what_is_saved_and_keep_second_gradients():
    def program(lib):
        class Square(lib.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x * x

            @staticmethod
            def backward(ctx, grad):
                return 2 * grad * ctx.saved_tensors[0]

        x, packed = lib.rand(3, requires_grad=True), []

        def pack(tensor):
            packed.append(tensor.tolist())
            return len(packed) - 1

        with lib.autograd.graph.saved_tensors_hooks(pack, lambda key: lib.tensor(packed[key])):
            y = Square.apply(x.sin().exp()).sum()
        (first,) = lib.autograd.grad(y, x, create_graph=True)
        return len(packed), first.detach(), lib.autograd.grad(first.sum(), x)

    check_program(program)


@pytest.mark.parametrize("copies", [True, False])
def test_a_write_spoils_a_packed_tensor_unless_it_was_copied(copies):
    weight, x = tinytensor.ones(1, requires_grad=True), tinytensor.ones(1)
    with graph.saved_tensors_hooks(lambda t: t.clone() if copies else t, lambda t: t):
        y = weight * x
    x.add_(1)
    if copies:
        assert tinytensor.autograd.grad(y, weight)[0].item() == 1
    else:
        with pytest.raises(RuntimeError, match="in-place"):
            y.backward()


def test_only_the_innermost_hooks_of_the_same_thread_apply():
    x, seen = tinytensor.ones(1, requires_grad=True), []
    with graph.saved_tensors_hooks(lambda t: seen.append("outer"), None):
        with graph.saved_tensors_hooks(lambda t: seen.append("inner"), None):
            x.sin()
        thread = threading.Thread(target=x.sin)
        thread.start()
        thread.join()
        x.sin()
    x.sin()
    assert seen == ["inner", "outer"]


def test_save_on_cpu_brings_tensors_back_to_their_device():
    x = tinytensor.full((2,), 3.0, device="reference", requires_grad=True)
    with graph.save_on_cpu():
        y = x * x
    y.sum().backward()
    assert x.grad.tolist() == [6, 6]


def test_misuse_is_refused():
    with graph.saved_tensors_hooks(lambda t: t, lambda t: None):
        y = tinytensor.ones(1, requires_grad=True).sin()
    with pytest.raises(TypeError, match="must return a tensor"):
        y.backward()
    refusing = graph.disable_saved_tensors_hooks("not here")
    with refusing, pytest.raises(RuntimeError, match="not here"), graph.save_on_cpu():
        pass
