"""Backward hooks, the hooks on every module, and lazy modules, which are built on hooks."""

import contextlib
import copy
import pickle

import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused

pytestmark = pytest.mark.filterwarnings("ignore:.*backward hook")


def splitter(lib):
    class Splitter(lib.nn.Module):
        def forward(self, x, count, constant, unused):
            return x * count, "label", x.exp() * constant, constant + 1

    return Splitter()


def test_full_backward_hooks_see_and_replace_the_gradients_of_one_call():
    def program(lib):
        layer, seen = splitter(lib), []
        layer.register_full_backward_hook(lambda m, i, o: seen.append(("after", i, o)))
        layer.register_full_backward_hook(lambda m, i, o: (3 * i[0], *i[1:]), prepend=True)
        layer.register_full_backward_pre_hook(lambda m, o: (o[0] + 1, *o[1:]))
        x, unused = lib.rand(3, requires_grad=True), lib.rand(2, requires_grad=True)
        for _ in range(2):
            results = layer(x, 2, lib.rand(3), unused)
            (results[0].square().sum() + x.sum()).backward()
        return seen, x.grad, unused.grad, results[3].requires_grad

    check_program(program)


def test_a_full_hook_runs_even_if_no_input_needs_a_gradient():
    def program(lib):
        layer, seen = lib.nn.Linear(2, 3), []
        with layer.register_full_backward_hook(lambda m, i, o: seen.append((i, o))):
            layer(lib.rand(2)).square().sum().backward()
            with lib.no_grad():
                layer(lib.rand(2))
        layer(lib.rand(2)).sum().backward()
        return seen, layer.weight.grad

    check_program(program)


def test_second_derivatives_pass_through_a_full_hook():
    def program(lib):
        layer, x = lib.nn.Tanh(), lib.rand(3, requires_grad=True)
        layer.register_full_backward_hook(lambda m, i, o: (2 * i[0],))
        (slope,) = lib.autograd.grad(layer(x).square().sum(), x, create_graph=True)
        return slope, lib.autograd.grad(slope.sum(), x)

    check_program(program)


def test_the_deprecated_backward_hook_sees_the_last_operator():
    def program(lib):
        layer, seen, x = lib.nn.ReLU(), [], lib.randn(5, requires_grad=True)
        layer.register_backward_hook(lambda m, i, o: seen.append((i, o)) or (i[0].clamp(min=0),))
        (layer(x) * lib.randn(5)).sum().backward()
        return seen, x.grad

    check_program(program)


def test_hooks_on_every_module_run_first_and_can_be_removed():
    def program(lib):
        hooks, seen = lib.nn.modules.module, []
        model = lib.nn.Sequential(lib.nn.Linear(2, 2), lib.nn.Tanh())
        model[1].register_forward_hook(lambda *args: seen.append("own"))
        with contextlib.ExitStack() as stack:
            for kind in ("forward_pre", "forward", "full_backward_pre", "full_backward"):
                register = getattr(hooks, f"register_module_{kind}_hook")
                note = lambda m, *args, kind=kind: seen.append((kind, m._get_name(), args))  # noqa: E731
                stack.enter_context(register(note))
            model(lib.rand(2, requires_grad=True)).sum().backward()
        model(lib.rand(2))
        return seen

    check_program(program)


def test_registration_hooks_can_replace_a_member():
    def program(lib):
        hooks = lib.nn.modules.module
        with (
            hooks.register_module_parameter_registration_hook(
                lambda m, n, p: lib.nn.Parameter(p[:1])
            ),
            hooks.register_module_buffer_registration_hook(lambda m, n, b: b + 1),
            hooks.register_module_module_registration_hook(lambda m, n, c: c.eval()),
        ):
            model = lib.nn.Sequential(lib.nn.BatchNorm1d(2))
        return model.state_dict(), model[0].training

    check_program(program)


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_lazy_layer_takes_its_shape_from_an_input_or_a_checkpoint(copier):
    def program(lib):
        first = lib.nn.LazyLinear(3)
        before, second = [repr(first), repr(first.weight), list(first.state_dict())], copier(first)
        x = lib.rand(2, 5, dtype=lib.float64)
        result = first.double()(x)
        second.load_state_dict(first.state_dict())
        return before, result, second(x.float()), repr(first), repr(second), sorted(vars(second))

    check_program(program)


def test_an_optimizer_can_hold_a_parameter_before_it_has_a_shape():
    layer = tinytensor.nn.LazyLinear(3, bias=False)
    weight = layer.weight
    layer(tinytensor.ones(4))
    assert layer.weight is weight and type(weight) is tinytensor.nn.Parameter


def test_data_parallel_without_a_gpu_calls_its_module():
    def program(lib):
        model = lib.nn.DataParallel(lib.nn.Linear(2, 3))
        return model(input=lib.rand(4, 2)), model.state_dict(), model.device_ids, repr(model)

    check_program(program)


@pytest.mark.parametrize(
    "code",
    [
        "m.register_full_backward_hook(print), m.register_backward_hook(print)",
        "m.register_full_backward_hook(lambda m, i, o: ()), m(x).sum().backward()",
        "m.register_full_backward_hook(print), m(x).add_(1)",
        "m.register_full_backward_hook(lambda m, i, o: o), m(x.detach()).sum().backward()",
        "lib.nn.LazyLinear(2).weight.shape",
        "lib.nn.LazyLinear(2).weight + 1",
        "lib.nn.UninitializedBuffer().sum()",
    ],
)
def test_misuse_raises_pytorchs_error(code):
    def program(lib):
        eval(code, {"lib": lib, "m": lib.nn.Linear(2, 2), "x": lib.ones(2, requires_grad=True)})

    check_refused(program)
