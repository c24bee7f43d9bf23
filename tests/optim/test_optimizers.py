import copy
import pickle

import pytest
import torch

import tinytensor
from tests.harness import from_torch, threads
from tests.harness.bridge import translate
from tests.harness.programs import check_program, check_refused

RECIPES = [
    "SGD(p, 0.1)",
    "SGD(p, 0.1, momentum=0.9, dampening=0.3, weight_decay=0.1)",
    "SGD(p, 0.1, momentum=0.8, nesterov=True, maximize=True, weight_decay=0.1)",
    "Adam(p, 0.1)",
    "Adam(p, 0.1, (0.3, 0.6), 0.01, 0.2, amsgrad=True, maximize=True)",
    "AdamW(p, 0.1, weight_decay=0.3)",
    "AdamW(p, 0.1, (0.8, 0.5), amsgrad=True)",
]


def build(lib, recipe, parameters):
    return eval(recipe, {**vars(lib.optim), "p": parameters, "lib": lib})


def descend(lib, optimizer, steps, dtype=None):
    for _ in range(steps):
        for group in optimizer.param_groups:
            for p in group["params"]:
                p.grad = lib.empty_like(p).copy_(lib.rand(p.shape, dtype=dtype) - 0.5)
        optimizer.step()


@pytest.mark.kernel
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("recipe", RECIPES)
def test_float32_steps_across_vector_and_thread_edges(recipe, count):
    def program(lib):
        parameters = [lib.rand(size) for size in ((), 0, 1, 15, 16, 17, (251, 211))]
        parameters += [lib.rand(5, 7).t(), lib.rand(40)[3:], lib.rand(6, 6)[:, ::2]]
        descend(lib, optimizer := build(lib, recipe, parameters), 4)
        return parameters, optimizer.state_dict(), repr(optimizer)

    with threads(count):
        check_program(program, tolerance=2)


@pytest.mark.parametrize("dtype", ["float64", "complex64", "bfloat16"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_other_dtypes(recipe, dtype):
    def program(lib):
        parameter = lib.rand(3, 4, dtype=getattr(lib, dtype), requires_grad=True)
        descend(lib, build(lib, recipe, [parameter]), 3, parameter.dtype)
        return parameter

    check_program(program)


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

    def two_steps(start, rate):
        parameter = start.clone()
        optimizer = build(tinytensor, recipe[:-1] + ", differentiable=True)", [parameter])
        optimizer.param_groups[0]["lr"] = rate
        for _ in range(2):
            parameter.grad = parameter.clone().sin()
            optimizer.step()
        return parameter

    inputs = [tinytensor.tensor(v).double().requires_grad_() for v in ([0.5, -1.0, 2.0], 0.1)]
    assert tinytensor.autograd.gradcheck(two_steps, inputs)


def test_a_step_invalidates_a_graph_that_saved_the_parameter():
    parameter = tinytensor.ones(3, requires_grad=True)
    loss = parameter.square().sum()
    descend(tinytensor, tinytensor.optim.Adam([parameter]), 1)
    with pytest.raises(RuntimeError):
        loss.backward()


@pytest.mark.parametrize("recipe", RECIPES)
def test_saved_state_resumes_exactly_and_is_not_shared(recipe):
    first = build(tinytensor, recipe, [parameter := tinytensor.rand(37)])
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
        "Adam(p).load_state_dict(Adam(p[:1]).state_dict())",
    ],
)
def test_misuse_raises_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe, [lib.ones(2).requires_grad_() for _ in "ab"]))
