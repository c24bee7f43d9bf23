import subprocess
import sys

import pytest

import tinytensor
from tests.harness.bridge import tensors_in
from tests.harness.programs import check_program, check_refused

FUNCTIONS = {
    "one": lambda x: (x.sin() @ x.T).exp(),
    "two": lambda x, y: (x * y.square(), y.sum(), x.detach()),
    "scalar": lambda x: x.pow(3).sum(),
    "pair": lambda x, y: (x.tanh() @ y).square().sum(),
    "linear": lambda x, y: 2 * x.sum(),
}


def evaluate(lib, call, create_graph=False):
    x, y = lib.rand(2, 3, requires_grad=True), lib.rand(3, requires_grad=True)
    names = vars(lib.autograd.functional) | FUNCTIONS | {"x": x, "y": y, "rand": lib.rand}
    return eval(f"{call[:-1]}, create_graph={create_graph})", names), (x, y)


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        "vjp(one, x, rand(2, 2))",
        "vjp(two, (x, y), (x, y[0], x))",
        "vjp(scalar, (x,))",
        "vjp(linear, (x, y))",
        "jvp(one, x, x)",
        "jvp(two, (x, y), (rand(2, 3), y))",
        "jvp(scalar, y[:1])",
        "jvp(linear, (x, y), (x, y))",
        "jacobian(one, x)",
        "jacobian(two, (x, y))",
        "jacobian(two, (y, y))",
        "jacobian(one, (x,), vectorize=True)",
        "jacobian(one, x.detach(), strict=True)",
        "hessian(scalar, x)",
        "hessian(pair, (x, y))",
        "hessian(linear, (x, y))",
        "hessian(pair, (x, y), vectorize=True)",
        "vhp(pair, (x, y), (x, y))",
        "vhp(linear, (x, y), (x, y))",
        "hvp(pair, (x, y), (x, y))",
        "hvp(scalar, y[0])",
        "hvp(linear, (x, y), (x, y))",
    ],
)
def test_derivatives_and_their_gradients_follow_pytorch(call, create_graph):
    def program(lib):
        results, leaves = evaluate(lib, call, create_graph)
        total = sum(result.sin().sum() for result in tensors_in(results))
        assert create_graph or not total.requires_grad
        return results, create_graph and lib.autograd.grad(
            total + 0 * leaves[0].sum(), leaves, materialize_grads=True
        )

    check_program(program, tolerance=20)


def test_derivatives_work_under_no_grad():
    check_program(lambda lib: lib.no_grad()(evaluate)(lib, "hessian(pair, (x, y))")[0], 5)


@pytest.mark.parametrize(
    "call",
    [
        "vjp(one, [x])",
        "vjp(lambda x: 3, x)",
        "vjp(one, x)",
        "vjp(one, x, x)",
        "jvp(one, x)",
        "jvp(two, (x, y), x)",
        "hessian(one, x)",
        "vhp(two, (x, y), (x, y))",
        "vjp(linear, (x, y), strict=True)",
        "jacobian(two, (x, y), strict=True)",
        "hessian(lambda x: x.sum(), x, strict=True)",
        "jacobian(one, x, strict=True, vectorize=True)",
        "jacobian(one, x, strategy='sideways')",
        "jacobian(one, x, strategy='forward-mode')",
    ],
)
def test_misuse_raises_pytorchs_error(call):
    check_refused(lambda lib: evaluate(lib, call))


def test_strict_accepts_a_linear_function():
    check_program(lambda lib: evaluate(lib, "jvp(lambda x: 2 * x, x, x, strict=True)")[0])


@pytest.mark.parametrize("create_graph", [False, True])
def test_batched_gradients(create_graph):
    def program(lib):
        x, unused = lib.rand(3, requires_grad=True), lib.rand(2, requires_grad=True)
        options = dict(is_grads_batched=True, allow_unused=True, create_graph=create_graph)
        slopes = lib.autograd.grad(
            [x.exp(), x.sum()], [x, unused], [lib.rand(4, 3), lib.rand(4)], **options
        )
        return slopes, slopes[0].requires_grad

    check_program(program)
    check_refused(
        lambda lib: lib.autograd.grad(
            x := lib.ones(3).requires_grad_(), x, x, is_grads_batched=True
        )
    )


def test_a_variable_is_a_new_leaf_over_the_same_memory():
    def program(lib):
        x = lib.ones(2, requires_grad=True) * 2
        plain, leaf = lib.autograd.Variable(x), lib.autograd.Variable(x, requires_grad=True)
        plain += 1
        return leaf, plain.requires_grad, leaf.is_leaf, isinstance(x, lib.autograd.Variable)

    check_program(program)
    check_refused(lambda lib: lib.autograd.Variable([1]))


def test_gradcheck_is_a_module_to_import_and_a_function_to_call():
    program = """
import tinytensor.autograd.gradcheck
tinytensor.as_torch()
import torch.autograd.gradcheck
from tinytensor.autograd.gradcheck import GradcheckError, gradcheck
assert tinytensor.autograd.gradcheck is gradcheck and issubclass(GradcheckError, RuntimeError)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_function_with_no_outputs_has_an_empty_jacobian():
    assert tinytensor.autograd.functional.jacobian(lambda x: x[:0], tinytensor.ones(3)).shape == (
        0,
        3,
    )
