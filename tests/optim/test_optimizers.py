import copy
import importlib
import inspect
import pickle

import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch, threads, to_torch
from tests.harness.bridge import map_leaves, translate
from tests.harness.programs import check_program, check_refused

RECIPES = [
    "SGD(p, 0.1)",
    "SGD(p, 0.1, momentum=0.9, dampening=0.3, weight_decay=0.1)",
    "SGD(p, 0.1, momentum=0.8, nesterov=True, maximize=True, weight_decay=0.1)",
    "Adam(p, 0.1)",
    "Adam(p, 0.1, (0.3, 0.6), 0.01, 0.2, amsgrad=True, maximize=True)",
    "AdamW(p, 0.1, weight_decay=0.3)",
    "AdamW(p, 0.1, (0.8, 0.5), amsgrad=True)",
    "NAdam(p, 0.1, weight_decay=0.1, maximize=True)",
    "NAdam(p, 0.1, (0.7, 0.6), 0.01, 0.2, 0.5, True)",
    "RAdam(p, 0.1, weight_decay=0.1)",
    "RAdam(p, 0.1, (0.7, 0.95), 0.01, 0.2, True, maximize=True)",
    "Adamax(p, 0.1, (0.7, 0.6), 0.01, 0.2, maximize=True)",
    "Adadelta(p, 2.0, 0.8, 0.01, 0.1, maximize=True)",
    "Adagrad(p, 0.1)",
    "Adagrad(p, 0.1, 0.2, 0.3, 0.4, 0.01, maximize=True)",
    "RMSprop(p)",
    "RMSprop(p, 0.01, 0.8, 0.01, 0.1, momentum=0.7, centered=True, maximize=True)",
    "Rprop(p, 0.1, (0.4, 1.5), (0.03, 0.2), maximize=True)",
    "ASGD(p, 0.125, 0.3, 0.6, t0=2, weight_decay=0.1, maximize=True)",
]
MATRIX_RECIPES = [
    "Adafactor(p)",
    "Adafactor(p, 0.6, -0.5, (0.1, 0.7), 1.1, 0.2, maximize=True)",
    "Muon(p, 0.01)",
    "Muon(p, 0.01, 0.3, 0.5, False, (2.0, -1.5, 0.5), ns_steps=3, adjust_lr_fn='match_rms_adamw')",
]


def build(lib, recipe, parameters):
    return eval(recipe, {**vars(lib.optim), "p": parameters, "lib": lib})


def functional(lib, name):
    return getattr(importlib.import_module(f"{lib.__name__}.optim.{name}"), name)


def exported(state):
    return map_leaves(lambda x: to_torch(x) if isinstance(x, tinytensor.Tensor) else x, state)


def descend(lib, optimizer, steps, dtype=None):
    for _ in range(steps):
        for group in optimizer.param_groups:
            for p in group["params"]:
                p.grad = lib.empty_like(p).copy_(lib.rand(p.shape, dtype=dtype) - 0.5)
        optimizer.step()


@pytest.mark.kernel
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("recipe", RECIPES)
def test_float32_steps_across_vector_and_thread_edges(recipe, count):
    def program(lib):
        parameters = [lib.rand(size) for size in ((), 0, 1, 15, 16, 17, (251, 211))]
        parameters += [lib.rand(5, 7).t(), lib.rand(40)[3:], lib.rand(6, 6)[:, ::2]]
        descend(lib, optimizer := build(lib, recipe, parameters), 8)
        return parameters, optimizer.state_dict(), repr(optimizer)

    with threads(count):
        check_program(program, tolerance=4)


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", ["float64", "complex64", "bfloat16"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_other_dtypes(recipe, dtype):
    def program(lib):
        parameter = lib.rand(3, 7, dtype=getattr(lib, dtype), requires_grad=True)
        descend(lib, build(lib, recipe, [parameter]), 3, parameter.dtype)
        return parameter

    # NAdam and ASGD keep a float32 number in their state, even beside float64 parameters.
    check_program(program, 1000 if dtype == "float64" and recipe[:4] in ("NAda", "ASGD") else 1)


@pytest.mark.parametrize("recipe", MATRIX_RECIPES)
def test_optimizers_that_see_the_shape_of_a_parameter(recipe):
    muon = recipe.startswith("Muon")  # it works in bfloat16

    def program(lib):
        shapes = [(9, 4), (3, 17), *([] if muon else [(), (5,), (2, 3, 4)])]
        parameters = [lib.rand(shape) for shape in shapes]
        descend(lib, optimizer := build(lib, recipe, parameters), 5)
        return parameters, optimizer.state_dict()

    check_program(program, tolerance=30 if muon else 1)


@pytest.mark.parametrize("recipe", RECIPES + MATRIX_RECIPES)
def test_a_step_reads_no_value_from_the_device(recipe):
    """A meta tensor has no values to read, and that goes for the rate too."""
    parameter = tinytensor.empty(3, 4, device="meta")
    for rate in (0.1, tinytensor.empty(1, device="meta")):
        optimizer = build(tinytensor, recipe, [parameter])
        optimizer.param_groups[0].update(lr=rate, capturable=True)
        parameter.grad, version = tinytensor.empty_like(parameter), parameter._version
        for _ in range(7):
            optimizer.step()
        assert parameter._version >= version + 7


@pytest.mark.parametrize("recipe", RECIPES + MATRIX_RECIPES)
def test_each_library_resumes_from_the_others_state(recipe):
    def resume(lib, parameter, state):
        optimizer = type(build(lib, recipe, [parameter]))([parameter])
        optimizer.load_state_dict(state)
        lib.manual_seed(1)
        descend(lib, optimizer, 3)
        return parameter

    saved = []
    for lib in (tinytensor, torch):
        lib.manual_seed(0)
        descend(lib, optimizer := build(lib, recipe, [parameter := lib.rand(4, 5)]), 6)
        saved.append((parameter, optimizer.state_dict()))
    ours, theirs = translate(saved[1]), exported(saved[0])
    assert_same(resume(tinytensor, *ours), resume(torch, *theirs), 30 if "Muon" in recipe else 2)


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_reference_device_and_a_transposed_gradient_take_the_composite(recipe):
    def program(lib):
        device = "reference" if lib is tinytensor else "cpu"
        parameters = [lib.rand(3, 3).to(device), lib.rand(3, 3)]
        optimizer = build(lib, recipe, parameters)
        for _ in range(3):
            for p in parameters:
                p.grad = lib.rand(3, 3).to(p.device).t()
            optimizer.step()
        return parameters

    check_program(program)


@pytest.mark.kernel
@pytest.mark.parametrize("recipe", RECIPES)
def test_nan_and_infinite_gradients_spread_as_in_pytorch(recipe):
    def program(lib):
        optimizer = build(lib, recipe, [parameter := lib.ones(4)])
        for grad in ([torch.nan, torch.inf, 0.0, 1e-30], [1.0] * 4):
            parameter.grad = lib.tensor(grad)
            optimizer.step()
        return parameter.isfinite(), parameter[2:]

    check_program(program)


@pytest.mark.kernel
def test_averages_of_a_dead_gradient_reach_zero_unless_eps_is_tiny():
    for eps, flushed in ((1e-8, True), (0.0, False)):
        parameter = tinytensor.ones(3)
        optimizer = tinytensor.optim.Adam([parameter], betas=(0.6, 0.7), eps=eps)
        for step in range(400):
            parameter.grad = tinytensor.full((3,), float(step == 0))
            optimizer.step()
        assert (optimizer.state[parameter]["exp_avg_sq"].tolist() == [0] * 3) == flushed
        assert parameter.isfinite().all()


def test_groups_closure_tensor_rate_and_missing_gradients():
    def program(lib):
        model, x = lib.nn.Linear(3, 2), lib.rand(4, 3)
        unused = lib.ones(1, requires_grad=True)
        groups = [{"params": [("w", model.weight), ("u", unused)], "weight_decay": 0.5}]
        optimizer = lib.optim.AdamW(groups, lr=lib.tensor(0.1))
        optimizer.add_param_group({"params": [("b", model.bias)], "lr": 0.3, "note": "kept"})

        def closure():
            optimizer.zero_grad(set_to_none=False)
            (loss := model(x).square().mean()).backward()
            return loss

        with lib.no_grad():
            losses = [optimizer.step(closure) for _ in range(4)]
        return losses, unused, optimizer.state_dict()

    check_program(program)


@pytest.mark.parametrize("recipe", RECIPES)
def test_differentiable_steps_have_the_true_gradient(recipe):
    """PyTorch is no oracle here: its SGD cuts the first momentum off the tape."""

    def three_steps(start, rate):
        parameter = start.clone()
        optimizer = build(tinytensor, recipe[:-1] + ", differentiable=True)", [parameter])
        optimizer.param_groups[0]["lr"] = rate
        for _ in range(3):
            parameter.grad = parameter.clone().sin()
            optimizer.step()
        return parameter

    inputs = [tinytensor.tensor(v).double().requires_grad_() for v in ([0.5, -1.0, 2.0], 0.11)]
    assert tinytensor.autograd.gradcheck(three_steps, inputs)


def test_a_step_invalidates_a_graph_that_saved_the_parameter():
    parameter = tinytensor.ones(3, requires_grad=True)
    loss = parameter.square().sum()
    descend(tinytensor, tinytensor.optim.Adam([parameter]), 1)
    with pytest.raises(RuntimeError):
        loss.backward()


@pytest.mark.parametrize("dtype", [tinytensor.float32, tinytensor.float64, tinytensor.bfloat16])
@pytest.mark.parametrize("recipe", RECIPES + MATRIX_RECIPES)
def test_saved_state_resumes_exactly_and_is_not_shared(recipe, dtype):
    first = build(tinytensor, recipe, [parameter := tinytensor.rand(3, 13, dtype=dtype)])
    descend(tinytensor, first, 3)
    second = type(first)([parameter.clone()], lr=5.0)
    second.load_state_dict(first.state_dict())
    results = []
    for optimizer in (first, second, copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        tinytensor.manual_seed(1)
        descend(tinytensor, optimizer, 3)
        results.append(optimizer.param_groups[0]["params"][0].tolist())
    assert results == [results[0]] * 4


def test_an_old_pytorch_checkpoint_resumes_in_another_dtype():
    theirs = torch.optim.AdamW([start := torch.rand(5)], lr=0.1)
    descend(torch, theirs, 2)
    saved = copy.deepcopy(theirs.state_dict())
    saved["state"][0]["step"] = 2
    for newer in ("maximize", "decoupled_weight_decay"):
        del saved["param_groups"][0][newer]

    def program(lib):
        ours = lib is tinytensor
        optimizer = lib.optim.AdamW([(from_torch(start) if ours else start).double()])
        optimizer.load_state_dict(translate(saved) if ours else saved)
        descend(lib, optimizer, 2)
        return optimizer.param_groups[0]["params"], optimizer.state_dict()["state"]

    check_program(program)


def test_hooks_run_once_around_an_overridden_step():
    class Logged(tinytensor.optim.SGD):
        def step(self, closure=None):
            log.append("step")
            return super().step(closure)

    log, optimizer = [], Logged([tinytensor.ones(1)])
    events = "step_pre step_post state_dict_pre state_dict_post"
    events = [*events.split(), "load_state_dict_pre", "load_state_dict_post"]
    for event in events:
        getattr(optimizer, f"register_{event}_hook")(lambda *_, event=event: log.append(event))
    assert optimizer.step(lambda: 7) == 7
    optimizer.load_state_dict(optimizer.state_dict())
    assert log == [events[0], "step", *events[1:]]


@pytest.mark.parametrize(
    "name",
    sorted({r.partition("(")[0].lower() for r in RECIPES}),
)
def test_a_functional_form_updates_the_callers_lists(name):
    numbers = dict(lr=0.1, eps=0.01, beta1=0.8, beta2=0.7, etaplus=1.2, step_size_max=9, t0=1)
    numbers |= dict(maximize=True, amsgrad=True, centered=False, nesterov=False)
    wanted = inspect.signature(functional(torch, name)).parameters

    def program(lib):
        lists, options = [], {}
        for key, each in wanted.items():
            if each.kind is each.KEYWORD_ONLY:
                options[key] = numbers.get(key, 0.3)
            elif each.default is each.empty:
                one = key in ("state_steps", "mus", "etas", "mu_products")
                lists.append([lib.ones(()) if one else lib.rand(5) for _ in "ab"])
        if name == "sgd":
            lists[-1][0] = None
        for _ in range(3):
            functional(lib, name)(*lists, **options)
        return lists

    check_program(program, tolerance=4)


def test_global_hooks_surround_an_optimizers_own():
    def program(lib):
        base = importlib.import_module(f"{lib.__name__}.optim.optimizer")
        log, optimizer = [], lib.optim.Rprop([lib.ones(1)])
        optimizer.register_step_pre_hook(lambda *_: log.append("own before"))
        optimizer.register_step_post_hook(lambda *_: log.append("own after"))
        with (
            base.register_optimizer_step_pre_hook(lambda *_: log.append("before")),
            base.register_optimizer_step_post_hook(lambda *_: log.append("after")),
        ):
            optimizer.step()
        optimizer.step()
        return log

    check_program(program)


def test_an_optimizer_written_with_pytorchs_helpers():
    def program(lib):
        base = importlib.import_module(f"{lib.__name__}.optim.optimizer")

        class Signs(base.Optimizer):
            @base._use_grad_for_differentiable
            def step(self):
                self._accelerator_graph_capture_health_check()
                group = self.param_groups[0]
                lists = [group["params"], [p.grad for p in group["params"]], []]
                for (ps, gs, _), _ in self._group_tensors_by_device_and_dtype(lists).values():
                    base._view_as_real(ps, gs)
                    for parameter, grad in zip(ps, gs, strict=True):
                        parameter -= grad.sign() * base._get_value(group["lr"])

        parameters = [lib.rand(3, dtype=d, requires_grad=True) for d in (lib.float, lib.cfloat)]
        groups = [{"params": parameters, "lr": lib.tensor(0.1)}]
        descend(lib, Signs(groups, {"lr": base.required, "differentiable": False}), 2)
        return parameters

    check_program(program)


LOSSES = {
    "valley": lambda x, y: (
        (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum() + y.abs().square().sum()
    ),
    "shallow": lambda x, y: 1e-3 * (x - 9).square().sum() + 1e-3 * y.abs().square().sum(),
    "wavy": lambda x, y: (7 * x).sin().sum() + x.square().sum() + (y - 1j).abs().pow(4).sum(),
}


def minimise(lib, loss, options, steps, saved=None):
    x, y = saved[0] if saved else (lib.rand(4).double(), lib.rand(2, 1).to(lib.cdouble))
    optimizer = lib.optim.LBFGS([x.requires_grad_(), y.requires_grad_(), x.new_ones(1)], **options)
    if saved:
        optimizer.load_state_dict(saved[1])
    seen = []

    def closure():
        optimizer.zero_grad()
        seen.append(LOSSES[loss](x, y))
        seen[-1].backward()
        return seen[-1]

    returned = [optimizer.step(closure) for _ in range(steps)]
    return returned + seen, ([x.detach().clone(), y.detach().clone()], optimizer.state_dict())


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "options",
    [
        dict(lr=0.1, max_iter=4, history_size=3),
        dict(max_iter=6, line_search_fn="strong_wolfe"),
        dict(lr=7, max_iter=5, max_eval=40, history_size=2, line_search_fn="strong_wolfe"),
        dict(lr=0.013, max_iter=3, max_eval=3, line_search_fn="strong_wolfe"),
    ],
)
def test_lbfgs_tries_the_same_points_as_pytorch(loss, options):
    def program(lib):
        losses, (parameters, state) = minimise(lib, loss, options, 3)
        return losses, parameters, sorted(state["state"][0]), state["state"][0]["func_evals"]

    check_program(program, tolerance=1e4)


def test_lbfgs_resumes_exactly_and_in_either_library():
    options = dict(max_iter=3, history_size=4, line_search_fn="strong_wolfe")

    def run(lib, steps, saved=None):
        lib.manual_seed(0)
        return minimise(lib, "valley", options, steps, saved)[1]

    unbroken = run(tinytensor, 4)[0]
    assert_same(run(tinytensor, 2, run(tinytensor, 2))[0], exported(unbroken), 0)
    assert_same(run(tinytensor, 2, translate(run(torch, 2)))[0], exported(unbroken), 1e3)
    assert_same(unbroken, run(torch, 2, exported(run(tinytensor, 2)))[0], 1e3)


@pytest.mark.parametrize(
    "recipe",
    [
        "SGD(p[0])",
        "SGD([])",
        "SGD([3])",
        "SGD([p[0] * 2])",
        "SGD([{'params': set(p)}])",
        "SGD([{'params': p}, {'params': p[:1]}])",
        "SGD([('a', p[0]), p[1]])",
        "SGD([{'params': [('a', p[0])]}, {'params': p[1]}])",
        "SGD(p, lr=-1)",
        "SGD(p, lr=lib.ones(2))",
        "SGD(p, nesterov=True)",
        "Adam(p, betas=(0.9, 1.0))",
        "AdamW(p, eps=-1)",
        "NAdam(p, momentum_decay=-1)",
        "Adadelta(p, rho=1.5)",
        "Adagrad(p, initial_accumulator_value=-1)",
        "RMSprop(p, alpha=-1)",
        "Rprop(p, etas=(1.0, 0.5))",
        "Adafactor(p, d=0.5)",
        "Adafactor(p, eps=(-1, 0))",
        "Muon(p)",
        "Muon([lib.ones(2, 2)], adjust_lr_fn='other')",
        "LBFGS([{'params': p[0]}, {'params': p[1]}])",
        "(o := SGD(p), o.register_step_pre_hook(lambda *_: 3), o.step())",
        "Adam(p).load_state_dict(Adam(p[:1]).state_dict())",
    ],
)
def test_misuse_raises_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe, [lib.ones(2).requires_grad_() for _ in "ab"]))
