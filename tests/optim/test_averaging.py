import pickle

import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused


def network(lib):
    return lib.nn.Sequential(lib.nn.Linear(3, 4), lib.nn.BatchNorm1d(4))


@pytest.mark.parametrize(
    "options",
    [
        "",
        "avg_fn=get_swa_avg_fn(), use_buffers=True",
        "avg_fn=get_ema_avg_fn(0.7), device='cpu'",
        "multi_avg_fn=get_swa_multi_avg_fn()",
        "multi_avg_fn=get_ema_multi_avg_fn(0.6), use_buffers=True",
    ],
)
def test_averages_and_their_statistics_follow_pytorch(options):
    def program(lib):
        model, tools = network(lib), lib.optim.swa_utils
        averaged = eval(f"AveragedModel(model, {options})", vars(tools) | {"model": model})
        optimizer = lib.optim.SGD(model.parameters(), 0.1)
        for _ in range(4):
            model(lib.rand(5, 3)).mul(lib.rand(5, 4)).sum().backward()
            optimizer.step()
            averaged.update_parameters(model)
        before = {name: value.clone() for name, value in averaged.state_dict().items()}
        tools.update_bn([(lib.rand(6, 3), None), lib.rand(6, 3)], averaged.eval())
        return before, averaged(lib.rand(2, 3)), averaged.training, averaged.module[1].momentum

    check_program(program, tolerance=5)


def test_an_averaged_model_can_be_pickled():
    tools = tinytensor.optim.swa_utils
    model = network(tinytensor)
    averaged = tools.AveragedModel(model, multi_avg_fn=tools.get_ema_multi_avg_fn(0.5))
    averaged.update_parameters(model)
    twin = pickle.loads(pickle.dumps(averaged))
    model[1].bias.data.fill_(2)
    twin.update_parameters(model)
    assert twin.module[1].bias.tolist() == [1] * 4


def test_a_decay_above_one_is_refused():
    check_refused(lambda lib: lib.optim.swa_utils.get_ema_multi_avg_fn(1.5))
