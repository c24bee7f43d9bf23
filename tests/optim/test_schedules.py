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
]


def build(lib, recipe, rate=0.1):
    groups = [{"params": [lib.ones(1)]}, {"params": [lib.ones(1)], "lr": 2.0}]
    optimizer = lib.optim.SGD(groups, lr=rate)
    return optimizer, eval(recipe, {**vars(lib.optim.lr_scheduler), "o": optimizer})


def rates(optimizer, schedules, steps):
    seen = []
    for _ in range(steps):
        seen += [group["lr"] for group in optimizer.param_groups] + schedules[-1].get_last_lr()
        optimizer.step()
        for schedule in schedules:
            schedule.step()
    return seen


@pytest.mark.parametrize("recipe", RECIPES)
def test_rates_and_state_follow_pytorch(recipe):
    ours, theirs = build(tinytensor, recipe), build(torch, recipe)
    assert rates(*ours, 17) == pytest.approx(rates(*theirs, 17), rel=1e-12, abs=1e-15)
    assert ours[1][0].state_dict().keys() == theirs[1][0].state_dict().keys()


@pytest.mark.parametrize("recipe", RECIPES)
def test_saved_state_resumes_exactly(recipe):
    optimizer, schedules = build(tinytensor, recipe)
    rates(optimizer, schedules, 4)
    resumed, twins = build(tinytensor, recipe)
    for twin, original in zip([resumed, *twins], [optimizer, *schedules], strict=True):
        twin.load_state_dict(original.state_dict())
    assert rates(resumed, twins, 9) == rates(optimizer, schedules, 9)


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("name", ["StepLR", "CosineAnnealingLR"])
def test_last_epoch_and_jumps_follow_pytorch(name):
    def program(lib):
        optimizer, schedules = build(lib, f"[{name}(o, 5)]")
        rates(optimizer, schedules, 3)
        resumed = type(schedules[0])(optimizer, 5, last_epoch=2)
        seen = rates(optimizer, [resumed], 4)
        resumed.step(11)
        return seen + rates(optimizer, [resumed], 2)

    assert program(tinytensor) == pytest.approx(program(torch))


def test_a_tensor_rate_is_updated_in_place():
    rate = tinytensor.tensor(0.5)
    optimizer, schedules = build(tinytensor, "[StepLR(o, 1, 0.5)]", rate)
    rates(optimizer, schedules, 2)
    assert rate.item() == 0.125 and schedules[0].base_lrs[0].item() == 0.5


def test_stepping_before_the_optimizer_warns():
    with pytest.warns(UserWarning, match="before the optimizer"):
        build(tinytensor, "StepLR(o, 1).step()")


@pytest.mark.parametrize(
    "recipe", ["StepLR(None, 1)", "StepLR(o, 1, last_epoch=3)", "LambdaLR(o, [abs])"]
)
def test_misuse_raises_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe))
