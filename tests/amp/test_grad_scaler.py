import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused


@pytest.mark.parametrize("enabled", [True, False])
def test_steps_are_skipped_and_the_scale_moves_as_in_pytorch(enabled):
    def program(lib):
        weight, history = lib.rand(3, requires_grad=True), []
        optimizer = lib.optim.SGD([weight], lr=0.1)
        scaler = lib.amp.GradScaler("cpu", 2.0**120, growth_interval=2, enabled=enabled)
        for step, factor in enumerate([1, 1, 1, 1000, 1, 1, 1]):
            optimizer.zero_grad()
            scaler.scale((weight * factor).sum()).backward()
            if step % 2:
                scaler.unscale_(optimizer)
            scaler.step(optimizer)
            scaler.update(8.0 if step == 5 else None)
            history.append((weight.detach().clone(), scaler.get_scale(), scaler.state_dict()))
            scaler = lib.amp.GradScaler("cpu", enabled=enabled)
            scaler.load_state_dict(history[-1][2])
        return history

    check_program(program)


@pytest.mark.parametrize(
    "calls", ["step", "scale update", "scale step step", "scale unscale_ unscale_"]
)
def test_calls_out_of_order_are_refused(calls):
    def program(lib):
        weight, scaler = lib.ones(1, requires_grad=True), lib.amp.GradScaler("cpu")
        optimizer = lib.optim.SGD([weight])
        for name in calls.split():
            if name == "scale":
                scaler.scale(weight).backward()
            else:
                getattr(scaler, name)(*[optimizer] * (name != "update"))

    check_refused(program)


def test_without_a_gpu_the_default_scaler_passes_through(monkeypatch):
    monkeypatch.setattr(tinytensor.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="CUDA is not available"):
        scaler = tinytensor.amp.GradScaler()
    assert scaler.scale(loss := tinytensor.ones(1)) is loss
