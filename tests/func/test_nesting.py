import itertools

import pytest

import tinytensor as tt
from tests.func.programs import check, evaluate
from tests.harness.programs import check_program

pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop", "ignore:`torch.jit")


def transformed(lib, name, function):
    """Each turns a function from vectors to vectors into another."""
    func = lib.func
    return {
        "grad": func.grad(lambda x: function(x).square().sum() / 50),
        "jvp": lambda x: func.jvp(function, (x,), (x.cos(),))[1],
        "vmap": lambda x: func.vmap(function)(lib.stack([x, x.flip(0) / 2])).prod(0),
        "jacrev": lambda x: func.jacrev(function)(x) @ x,
        "jacfwd": lambda x: func.jacfwd(function)(x) @ x,
    }[name]


def nested(lib, names, function):
    for name in names:
        function = transformed(lib, name, function)
    return function


@pytest.mark.parametrize(
    "names", list(itertools.product(["grad", "jvp", "vmap"], repeat=3)), ids="-".join
)
def test_three_transforms_nest_in_any_order_and_backward_goes_through(names):
    def program(lib):
        w, inner = evaluate(lib, "w, written")
        result = nested(lib, names, lambda x: inner(x * w / 2))(w / 2)
        return result, lib.autograd.grad(result.sum(), w)

    check_program(program, 1e3)


@pytest.mark.parametrize(
    "names", list(itertools.product(["jacrev", "jacfwd"], repeat=2)), ids="-".join
)
def test_jacobians_nest_over_writes(names):
    check_program(
        lambda lib: nested(lib, names, evaluate(lib, "written"))(evaluate(lib, "v / 2")), 1e3
    )


@pytest.mark.parametrize("outer", ["grad", "jvp"])
@pytest.mark.parametrize("inner", ["grad", "jvp"])
def test_perturbations_are_not_confused(outer, inner):
    def derivative(kind, function, x):
        if kind == "grad":
            return tt.func.grad(function)(x)
        return tt.func.jvp(function, (x,), (tt.ones(()),))[1]

    one = tt.ones(())
    assert derivative(outer, lambda x: x * derivative(inner, lambda y: x + y, one), one) == 1
    assert derivative(outer, lambda x: x * derivative(inner, lambda y: x * y, x), one) == 2


@pytest.mark.parametrize(
    "text",
    [
        "vmap(lambda x: vmap(lambda y: x @ y + x[0])(m))(m)",
        "vmap(lambda x: vmap(lambda i: x.scatter(0, i[None], 1.0))(ids))(m)",
        "vmap(lambda i: vmap(lambda x: x.scatter(0, i[None], 1.0))(m))(ids)",
        "vmap(lambda x: grad(lambda y: (x * y).sin().sum())(v))(m)",
        "vmap(lambda i: grad(lambda y: y[i] ** 2)(v))(ids)",
        "vmap(lambda i: vjp(lambda y: y.gather(0, i[None]), v)[1](v[:1]))(ids)",
        "grad(lambda y: vmap(lambda x: (x * y).sin())(m).sum())(v)",
        "grad(lambda y: vmap(grad(lambda x: (x * y).sin().sum()))(m).sum())(v)",
        "jvp(lambda y: vmap(grad(lambda x: (x * y).sin().sum()))(m), (v,), (u,))",
        "pull = vjp(smooth, v)[1]; grad(lambda c: pull(c)[0].square().sum())(u)",
        "pull = vjp(smooth, v)[1]; jvp(pull, (u,), (v,))",
        "vmap(hessian(lambda x: smooth(x).prod()))(m)",
        "vmap(grad(lambda x: (lib.zeros(3, dtype=x.dtype).index_add(0, ids[:3], x) ** "
        "2).sum()))(m)",
        "def f(x): out = lib.zeros(2, dtype=x.dtype);out[0] = x.prod();return out; "
        "jacfwd(f)(v), hessian(f)(v)",
        "hessian(lambda x: F.max_pool1d(x[None], 2).pow(3).sum())(v)",
        "vmap(grad(lambda x: lib.linalg.eigvals(x[:3]).abs().sum()))(t)",
        "vmap(grad(lambda b: F.scaled_dot_product_attention(t, t, t, "
        "b).square().sum()))(m[:, :1] * m[:, 0])",
        "vmap(grad(lambda x: x[0] * lib.tensor(2.0).item()))(m)",
    ],
)
def test_closures_over_outer_levels(text):
    check(text)


@pytest.mark.parametrize(
    "around",
    ["grad(f)", "vmap(grad(f))", "jacrev(f)", "jacfwd(f)", "hessian(f)", "grad_and_value(f)"],
)
@pytest.mark.parametrize("mode", ["no_grad", "enable_grad"])
@pytest.mark.parametrize("scale", ["w", "u"])
def test_results_require_grad_only_if_the_caller_can_ask_for_one(around, mode, scale):
    argument = "m" if "vmap" in around else "v"
    check(
        f"f = lambda x: (x * {scale}).sin().sum(); run = lib.{mode}()({around}); r = "
        f"run({argument}); "
        "r = r if type(r) is tuple else (r,); [(y, y.requires_grad) for y in r]"
    )


@pytest.mark.parametrize(
    "around",
    ["grad(f)(v)", "vmap(grad(f))(m)", "grad(lambda x: grad(f)(x).sum())(v)", "hessian(f)(v)"],
)
@pytest.mark.parametrize("stop", ["lib.no_grad()(lib.exp)(x)", "x.exp().detach()"])
def test_no_grad_and_detach_inside_hide_a_part(around, stop):
    check(f"f = lambda x: (x ** 3 * {stop}).sum(); {around}")


def test_transforms_work_under_inference_mode():
    with tt.inference_mode():
        x = tt.rand(2, 3)
        found = (
            tt.vmap(tt.func.grad(lambda x: x.sin().sum()))(x),
            tt.func.jacrev(tt.sin)(x[0]).diag(),
        )
    tt.testing.assert_close(found, (x.cos(), x[0].cos()))


@pytest.mark.parametrize("inside", [False, True])
def test_autocast_casts_under_transforms(inside):
    weight, x = tt.rand(2, 3), tt.rand(4, 3)
    autocast = tt.autocast("cpu", tt.bfloat16)

    def layer(x):
        return tt.nn.functional.linear(x, weight)

    def run(transform):
        return transform(autocast(layer))(x) if inside else autocast(transform(layer))(x)

    assert tt.equal(run(tt.vmap), autocast(layer)(x)) and run(tt.vmap).dtype is tt.bfloat16
    jacobians = run(lambda f: tt.vmap(tt.func.jacrev(f)))
    assert tt.equal(jacobians[0], weight.bfloat16().float())


@pytest.mark.parametrize("device", ["reference", "meta"])
def test_transforms_run_on_other_devices(device):
    x, written = evaluate(tt, "m, written")
    run = tt.vmap(tt.func.hessian(lambda x: written(x / 2)[tt.tensor([0, 2])].sum()))
    found, expected = run(x.to(device)), run(x)
    assert (found.device.type, found.shape) == (device, expected.shape)
    if device != "meta":
        tt.testing.assert_close(found.cpu(), expected)


def test_an_error_leaves_no_level_behind():
    with pytest.raises(ZeroDivisionError):
        tt.vmap(tt.func.hessian(lambda x: 1 / 0))(tt.ones(2, 2))
    assert not tt._C._are_functorch_transforms_active() and type(tt.ones(2)) is tt.Tensor


def test_a_constant_that_a_function_caches_stays_usable():
    cache = []

    def function(x):
        cache.append(tt.arange(3.0))
        return (x * cache[0]).sum()

    for _ in range(2):
        assert tt.vmap(tt.func.grad(function))(tt.ones(1, 3)).tolist() == [[0, 1, 2]]
    assert (cache[0] + 1).tolist() == [1, 2, 3] and cache[0].numpy().tolist() == [0, 1, 2]
    assert repr(cache[0]) == "tensor([0., 1., 2.])"


EVERY_TRANSFORM = "(vmap(f)(m), vmap(jacrev(f))(m), jacrev(f)(v), hessian(f)(v))"


@pytest.mark.filterwarnings("error:vmap")
@pytest.mark.parametrize(
    ("body", "same"),
    [
        ("(t[0].to_sparse() @ x).sin()", "(t[0] @ x).sin()"),
        ("lib.sparse.mm(m.to_sparse_csr(), x.outer(x))", "m @ x.outer(x)"),
        ("lib.utils.checkpoint.checkpoint(smooth, x, use_reentrant=False)", "smooth(x)"),
        ("x.exp() * lib.Tensor([2]) + x.new(3).fill_(1)", "x.exp() * 2 + 1"),
    ],
)
def test_other_parts_of_the_library_work_inside(body, same):
    results = (evaluate(tt, f"f = lambda x: {text}; {EVERY_TRANSFORM}") for text in (body, same))
    tt.testing.assert_close(*results)


def test_other_uses_of_sparse_tensors_are_refused():
    with pytest.raises(NotImplementedError, match="does not take sparse"):
        evaluate(tt, "jacfwd(lambda x: (x * m.to_sparse()).to_dense())(m)")
