"""Whole training steps on the GPU agree with the cpu, and never make the host wait."""

import copy

import pytest

import tinytensor as tt
from asv_bench.benchmarks.cases import networks
from tests.cuda.support import counting


def gpt():
    model = tt.nn.Sequential(networks.gpt(tt.nn, 11, 16, 2, 1), tt.nn.Flatten(0, 1))
    return model, tt.randint(11, (2, 6)), tt.randint(11, (12,))


def cnn():
    nn = tt.nn
    layers = [nn.Conv2d(2, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), nn.ReLU()]
    layers += [nn.MaxPool2d(2), nn.Conv2d(4, 4, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(4, 3)), tt.randn(3, 2, 8, 8), tt.randint(3, (3,))


def stepper(model, batch, labels, make_optimizer):
    optimizer = make_optimizer(model.parameters())

    def step():
        optimizer.zero_grad()
        loss = tt.nn.functional.cross_entropy(model(batch), labels)
        loss.backward()
        tt.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.detach()

    return step


@pytest.mark.parametrize(
    ("network", "make_optimizer"),
    [
        (gpt, lambda weights: tt.optim.AdamW(weights, 1e-2)),
        (cnn, lambda weights: tt.optim.SGD(weights, 0.1, 0.9)),
    ],
    ids=["gpt", "cnn"],
)
def test_steps_match_the_cpu_without_a_wait_or_a_transfer(network, make_optimizer):
    tt.manual_seed(0)
    parts = network()
    on_gpu = stepper(*(copy.deepcopy(part).cuda() for part in parts), make_optimizer)
    on_cpu = stepper(*parts, make_optimizer)
    tt.cuda.set_sync_debug_mode("error")
    try:
        with counting() as calls:
            losses = [on_gpu() for _ in range(3)]
        assert not (calls["wait"] or calls["download"] or calls["upload"])
        with pytest.raises(RuntimeError, match="waited for the GPU"):
            losses[0].item()
    finally:
        tt.cuda.set_sync_debug_mode("default")
    expected = [on_cpu().item() for _ in range(3)]
    assert [loss.item() for loss in losses] == pytest.approx(expected, rel=1e-3)
    assert expected[-1] < expected[0]
