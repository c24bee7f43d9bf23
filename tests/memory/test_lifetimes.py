"""Memory stays, and keeps its form, for as long as anything uses it."""

import contextlib
import os
import threading
import weakref

import numpy as np
import pytest

import tinytensor as tt
import tinytensor.nn.functional as F
from tinytensor._cext.dispatch import Operator
from tinytensor.devices.host import host_array

pytestmark = pytest.mark.kernel

GROWTHS = {
    "resize_": lambda x: x.resize_(9999),
    "storage": lambda x: x.untyped_storage().resize_(99999),
    "set_": lambda x: x.set_(x.untyped_storage(), 0, (9999,), (1,)),
    "out": lambda x: tt.zeros(9999, out=x[4:]),
}
each_growth = pytest.mark.parametrize("grow", GROWTHS.values(), ids=GROWTHS)


def scribble():
    """Whatever has just been freed now holds something else."""
    return [tt.full((4,), -1.0) for _ in range(8)]


@each_growth
def test_views_and_saved_tensors_follow_a_storage_that_grows(grow):
    tensor, weight = tt.arange(4.0), tt.ones(4, requires_grad=True)
    view, loss = tensor[1:], (weight * tensor).sum()
    grow(tensor.data)
    scribble()
    loss.backward()
    assert (view.tolist(), weight.grad.tolist()) == ([1, 2, 3], [0, 1, 2, 3])


@each_growth
@pytest.mark.parametrize(
    ("lend", "read"),
    [
        (tt.Tensor.numpy, np.asarray),
        (np.from_dlpack, np.asarray),
        (lambda x: x.__dlpack__(), tt.from_dlpack),
        (lambda x: memoryview(x.untyped_storage()), lambda loan: loan.cast("f")),
    ],
    ids=["numpy", "dlpack", "capsule", "buffer"],
)
def test_lent_memory_neither_moves_nor_goes(lend, read, grow):
    tensor = tt.arange(4.0)
    loan = lend(tensor)
    with pytest.raises(RuntimeError, match="grow"):
        grow(tensor)
    tensor.share_memory_().set_()
    del tensor
    scribble()
    assert read(loan).tolist() == [0, 1, 2, 3]


@each_growth
def test_the_librarys_own_arrays_outlast_a_move(grow):
    tensor = tt.arange(4.0)
    array = host_array(tensor)
    grow(tensor)
    del tensor
    scribble()
    assert array.tolist() == [0, 1, 2, 3]


def pause(operands, started, resume):
    started.set()
    resume.wait()


@contextlib.contextmanager
def another_thread_using(tensor):
    started, resume = threading.Event(), threading.Event()
    thread = threading.Thread(target=Operator("pause", pause), args=((tensor,), started, resume))
    thread.start()
    started.wait()
    try:
        yield
    finally:
        resume.set()
        thread.join()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.resize_(1),
        lambda x: x.set_(),
        lambda x: x.t_(),
        lambda x: setattr(x, "data", x.double()),
        lambda x: setattr(x, "data", x.to("meta")),
        lambda x: setattr(x, "data", tt.ones(1).expand(2, 2)),
    ],
)
def test_an_operand_keeps_its_form_while_another_thread_uses_it(change):
    tensor = tt.eye(2)
    with another_thread_using(tensor):
        with pytest.raises(RuntimeError, match="another thread"):
            change(tensor)
        change(tt.eye(2))
    assert tt.equal(tensor, tt.eye(2))
    change(tensor)


def test_replaced_data_is_freed_when_the_other_threads_operator_ends():
    array = np.zeros(4, "float32")
    tensor, watch = tt.from_numpy(array), weakref.ref(array)
    del array
    with another_thread_using(tensor):
        tensor.data = tt.ones(4)
        assert watch() is not None
    assert watch() is None


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_forgets_the_threads_that_it_lacks():
    tensor = tt.eye(2)
    with another_thread_using(tensor):
        if (child := os.fork()) == 0:
            try:
                os._exit(tensor.resize_(7).numel())
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


@pytest.mark.parametrize(
    "move",
    [
        lambda x: x.untyped_storage().resize_(len(x.untyped_storage()) + 1),
        lambda x: setattr(x, "data", tt.ones(300, 300)),
    ],
    ids=["resize_", "data"],
)
def test_a_kernel_in_another_thread_keeps_the_memory_that_it_reads(move):
    tensor, results = tt.ones(300, 300), []
    thread = threading.Thread(
        target=lambda: results.extend(float((tensor @ tensor).min()) for _ in range(10))
    )
    thread.start()
    while thread.is_alive():
        move(tensor)
        tt.zeros(300, 300)
    assert results == [300] * 10


def backward_after(unpack, function, *shape):
    input = tt.linspace(-1, 1, tt.Size(shape).numel()).view(shape).requires_grad_()
    with tt.autograd.graph.saved_tensors_hooks(tt.Tensor.detach, unpack):
        function(input).square().sum().backward()
    return input.grad


def normalized(input):
    return F.layer_norm(input, (40,)).softmax(1)


def test_a_hook_cannot_unpack_another_shape():
    with pytest.raises(RuntimeError, match="a hook unpacked it with shape"):
        backward_after(lambda saved: saved[:1], normalized, 9, 40)


@pytest.mark.parametrize("unpack", [tt.Tensor.double, lambda x: tt.stack([x, -x], -1)[..., 0]])
def test_an_unpacked_tensor_gets_its_dtype_and_strides_back(unpack):
    expected = backward_after(tt.Tensor.clone, normalized, 9, 40)
    assert tt.equal(backward_after(unpack, normalized, 9, 40), expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.ctc_loss(x, tt.ones(2, 1, dtype=tt.int64), [4, 4], [1, 1]),
        lambda x: F.embedding_bag(tt.tensor([[0, 1]]), x.flatten(1), mode="sum"),
        lambda x: F.cross_entropy(x.flatten(1), tt.arange(4)),
        lambda x: F.max_pool2d(x, 2),
    ],
)
def test_indices_that_changed_after_they_were_saved_are_checked_again(function):
    with pytest.raises(IndexError):
        backward_after(lambda x: x if x.is_floating_point() else x + 2**40, function, 4, 2, 6)


@pytest.mark.parametrize("on_node", [False, True])
def test_a_hook_cannot_change_a_gradients_form_in_place(on_node):
    output = normalized(tt.ones(9, 40, requires_grad=True))

    def shrink(grad):
        grad.data = tt.ones(1, 40)

    if on_node:
        output.grad_fn.register_prehook(lambda grads: shrink(grads[0]))
    else:
        output.register_hook(shrink)
    with pytest.raises(RuntimeError, match="changed a gradient in place"):
        output.sum().backward()


def test_a_function_that_reshapes_its_gradient_in_place_does_so_for_itself_alone():
    class Transpose(tt.autograd.Function):
        forward = staticmethod(lambda ctx, input: input.t().clone())
        backward = staticmethod(lambda ctx, grad: grad.t_())

    first, second = tt.ones(2, 3, requires_grad=True), tt.ones(3, 2, requires_grad=True)
    grad = tt.arange(6.0).view(2, 3)
    (first * 2 + Transpose.apply(second)).backward(grad.clone())
    assert tt.equal(first.grad, grad * 2) and tt.equal(second.grad, grad.t())
