import copy

import pytest
import torch

import tinytensor
from tests.harness.programs import check_refused

RECIPES = [
    "[StepLR(o, 3, 0.5)]",
    "[CosineAnnealingLR(o, 5, eta_min=0.01)]",
    "[CosineAnnealingLR(o, 1)]",
    "[LambdaLR(o, lambda step: 1 / (step + 1))]",
    "[LambdaLR(o, [lambda step: 0.5, lambda step: 0.9**step])]",
    "[StepLR(o, 2, 0.5), CosineAnnealingLR(o, 20)]",
    "[SequentialLR(o, [LinearLR(o, 0.1, total_iters=3), CosineAnnealingLR(o, 9)], [3])]",
    "[SequentialLR(o, [ConstantLR(o), StepLR(o, 2), CosineAnnealingWarmRestarts(o, 3)], [2, 7])]",
    "[SequentialLR(o, [LambdaLR(o, lambda s: s), MultiStepLR(o, [3]), PolynomialLR(o)], [2, 7])]",
    "[SequentialLR(o, [ExponentialLR(o, 0.9), OneCycleLR(o, 1.0, 20)], [5])]",
    "[ChainedScheduler([ConstantLR(o, 0.5, 6), ExponentialLR(o, 0.9)])]",
    "[ChainedScheduler([SequentialLR(o, [LinearLR(o), StepLR(o, 2)], [5]), LinearLR(o)], o)]",
    "[CyclicLR(o, 0.1, [1.0, 3.0], 3, 2)]",
    "[CyclicLR(o, [0.1, 0.2], 1.0, 2, mode='triangular2', base_momentum=[0.1, 0.2])]",
    "[CyclicLR(o, 0.1, 1.0, 3, mode='exp_range', gamma=0.9, cycle_momentum=False)]",
    "[CyclicLR(o, 0.1, 1.0, 3, scale_fn=lambda n: 1 / (n + 1), scale_mode='iterations')]",
    "[OneCycleLR(o, [1.0, 3.0], 17)]",
    "[OneCycleLR(o, 1.0, epochs=2, steps_per_epoch=9, anneal_strategy='linear', three_phase=True)]",
    "[SWALR(o, [0.05, 3.0], 6)]",
    "[ExponentialLR(o, 0.9), SWALR(o, 0.05, 5, 'linear')]",
    "[SWALR(o, 0.05, 0)]",
]
# Those that can start after a `last_epoch`, and jump.
SINGLE = [
    "StepLR(o, 3, 0.5)",
    "MultiStepLR(o, [0, 3, 5, 5], 0.5)",
    "MultiplicativeLR(o, lambda step: 1 - 1 / (step + 2))",
    "ConstantLR(o, 0.25, 3)",
    "LinearLR(o, 0.2, 0.9, 6)",
    "ExponentialLR(o, 0.8)",
    "PolynomialLR(o, 14, 2.0)",
    "CosineAnnealingLR(o, 5)",
    "CosineAnnealingWarmRestarts(o, 4)",
    "CosineAnnealingWarmRestarts(o, 2, 2, 0.01)",
    "CyclicLR(o, 0.1, 3.0, 2)",
    "OneCycleLR(o, 1.0, 20)",
]
RECIPES += [f"[{recipe}]" for recipe in SINGLE]


def make(lib, recipe, optimizer):
    names = vars(lib.optim.lr_scheduler) | vars(lib.optim.swa_utils)
    return eval(recipe, {**names, "o": optimizer, "lib": lib})


def leaves(value, path=""):
    """Nested dicts and lists as one dict, which `pytest.approx` can compare."""
    if not isinstance(value, (dict, list, tuple)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, item in items for at, leaf in leaves(item, f"{path}/{key}").items()}


def build(lib, recipe, rate=0.1, kind="SGD"):
    groups = [{"params": [lib.ones(1)]}, {"params": [lib.ones(1)], "lr": 2.0}]
    optimizer = getattr(lib.optim, kind)(groups, lr=rate)
    return optimizer, make(lib, recipe, optimizer)


def rates(optimizer, schedules, steps):
    seen = []
    for _ in range(steps):
        seen += [group["lr"] for group in optimizer.param_groups] + schedules[-1].get_last_lr()
        seen += [group.get("betas", [group.get("momentum")])[0] for group in optimizer.param_groups]
        optimizer.step()
        for schedule in schedules:
            schedule.step()
    return seen


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_rates_and_state_follow_pytorch(recipe, kind):
    ours, theirs = build(tinytensor, recipe, kind=kind), build(torch, recipe, kind=kind)
    assert rates(*ours, 17) == pytest.approx(rates(*theirs, 17), rel=1e-12, abs=1e-15)
    states = [leaves([o.state_dict(), s[-1].state_dict()]) for o, s in (ours, theirs)]
    assert states[0] == pytest.approx(states[1])


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("source, target", [(torch, tinytensor), (tinytensor, torch)])
def test_each_library_resumes_from_the_others_state(recipe, source, target):
    optimizer, schedules = build(source, recipe)
    rates(optimizer, schedules, 4)
    resumed, twins = build(target, recipe)
    for twin, original in zip([resumed, *twins], [optimizer, *schedules], strict=True):
        twin.load_state_dict(copy.deepcopy(original.state_dict()))
    assert rates(resumed, twins, 9) == pytest.approx(rates(optimizer, schedules, 9), rel=1e-12)


@pytest.mark.parametrize("recipe", RECIPES)
def test_saved_state_resumes_exactly(recipe):
    optimizer, schedules = build(tinytensor, recipe)
    rates(optimizer, schedules, 4)
    resumed, twins = build(tinytensor, recipe)
    for twin, original in zip([resumed, *twins], [optimizer, *schedules], strict=True):
        twin.load_state_dict(original.state_dict())
    assert rates(resumed, twins, 9) == rates(optimizer, schedules, 9)


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("recipe", SINGLE)
def test_last_epoch_and_jumps_follow_pytorch(recipe):
    def program(lib):
        optimizer, schedules = build(lib, f"[{recipe}]")
        rates(optimizer, schedules, 3)
        resumed = make(lib, recipe[:-1] + ", last_epoch=2)", optimizer)
        seen = rates(optimizer, [resumed], 4)
        resumed.step(11)
        return seen + rates(optimizer, [resumed], 2)

    assert program(tinytensor) == pytest.approx(program(torch))


def test_warm_restarts_take_fractions_of_an_epoch():
    def program(lib):
        _, schedule = build(lib, "CosineAnnealingWarmRestarts(o, 2, 3)")
        epochs = [0.5, 1.75, 2.0, None, 7.5, None, 30.25]
        return [schedule.step(epoch) or schedule.get_last_lr()[1] for epoch in epochs]

    assert program(tinytensor) == pytest.approx(program(torch))


def test_combined_schedules_nest_in_a_sequence():
    chain = "ChainedScheduler([ConstantLR(o, 0.5, 1), ExponentialLR(o, 0.1)])"
    inner = "SequentialLR(o, [ConstantLR(o, 0.25), ExponentialLR(o, 0.5)], [1])"
    recipe = f"[SequentialLR(o, [{chain}, {inner}, {chain}], [2, 5])]"
    seen = rates(*build(tinytensor, recipe, 1.0), 8)[::6]
    assert seen == pytest.approx([0.5, 0.1, 0.25, 1, 0.5, 0.5, 0.1, 0.01])


@pytest.mark.parametrize(
    "options",
    [
        "patience=1",
        "'max', 0.5, 0, 0.1, 'abs', cooldown=2, min_lr=[0.03, 0.1]",
        "'max', 0.5, 1, 0.2, eps=0.03",
        "'min', 0.5, 0, 0.3, 'abs', min_lr=0.02",
    ],
)
def test_a_plateau_lowers_the_rate_as_in_pytorch(options):
    def program(lib):
        _, schedule = build(lib, f"ReduceLROnPlateau(o, {options})")
        states = []
        for metric in [3, 2, 2.1, 2, 1.9, 4, 4.05, 4.5, float("nan"), 1, 1, 1, 1, 1]:
            schedule.step(lib.tensor(metric))
            states.append(schedule.state_dict())
        return leaves(states)

    assert program(tinytensor) == program(torch)


@pytest.mark.parametrize("recipe", SINGLE)
def test_a_tensor_rate_follows_a_number(recipe):
    seen = rates(*build(tinytensor, f"[{recipe}]", rate := tinytensor.tensor([0.1])), 9)
    expected = rates(*build(torch, f"[{recipe}]"), 9)
    assert seen[0] is rate
    assert [float(x) for x in seen[2::6]] == pytest.approx(expected[2::6], rel=1e-4, abs=1e-7)


def test_a_tensor_rate_is_updated_in_place():
    rate = tinytensor.tensor(0.5)
    optimizer, schedules = build(tinytensor, "[StepLR(o, 1, 0.5)]", rate)
    rates(optimizer, schedules, 2)
    assert rate.item() == 0.125 and schedules[0].base_lrs[0].item() == 0.5


def test_stepping_before_the_optimizer_warns():
    with pytest.warns(UserWarning, match="before the optimizer"):
        build(tinytensor, "StepLR(o, 1).step()")


@pytest.mark.parametrize(
    "recipe",
    [
        "StepLR(None, 1)",
        "StepLR(o, 1, last_epoch=3)",
        "LambdaLR(o, [abs])",
        "MultiplicativeLR(o, 0.5)",
        "ConstantLR(o, 2)",
        "LinearLR(o, 0)",
        "SequentialLR(o, [], [])",
        "SequentialLR(o, [LinearLR(o)], [1])",
        "ChainedScheduler([ReduceLROnPlateau(o)])",
        "ChainedScheduler([LinearLR(o)], lib.optim.SGD([lib.ones(1)]))",
        "ReduceLROnPlateau(o, 'low')",
        "ReduceLROnPlateau(o, factor=1)",
        "CyclicLR(o, [0.1], 1)",
        "CyclicLR(o, 0.1, 1, mode='other')",
        "OneCycleLR(o, 1.0)",
        "OneCycleLR(lib.optim.Adagrad([lib.ones(1)]), 1.0, 9)",
        "OneCycleLR(o, 1.0, 9).step(10)",
        "CosineAnnealingWarmRestarts(o, 0)",
        "CosineAnnealingWarmRestarts(o, 2).step(-1)",
        "SWALR(o, 0.1, -1)",
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_misuse_raises_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe))
