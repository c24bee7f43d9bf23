import copy

import pytest

import tinytensor as tt
from tests.harness.programs import check_refused
from tinytensor import func, nn

pytestmark = pytest.mark.filterwarnings("error:vmap")


class First(nn.Module):
    def forward(self, results):
        return results[0]


def without_statistics(model):
    return func.replace_all_batch_norm_modules_(model)


IMAGES, TOKENS = lambda: tt.randn(3, 2, 4, 6, 6), lambda: tt.randint(9, (3, 2, 5))
MODELS = {
    "convolutions": (
        lambda: [
            nn.Conv2d(4, 4, 3, padding=1, groups=2),
            nn.ReLU(True),
            nn.MaxPool2d(2),
            nn.ConvTranspose2d(4, 2, 2),
            nn.AvgPool2d(2),
        ],
        IMAGES,
    ),
    "norms": (
        lambda: [
            nn.GroupNorm(2, 4),
            nn.Tanh(),
            without_statistics(nn.BatchNorm2d(4)),
            nn.InstanceNorm2d(4, affine=True),
            nn.Tanh(),
            nn.BatchNorm2d(4).eval(),
        ],
        IMAGES,
    ),
    "transformer": (
        lambda: [
            nn.Embedding(9, 8, padding_idx=0),
            nn.TransformerEncoderLayer(8, 2, 8, 0.0, "gelu", batch_first=True),
            nn.RMSNorm(8),
        ],
        TOKENS,
    ),
    "recurrent": (
        lambda: [nn.Embedding(9, 4), nn.LSTM(4, 3, 2), First(), nn.GRU(3, 2), First()],
        TOKENS,
    ),
}


def build(name):
    return nn.Sequential(*MODELS[name][0](), nn.Flatten())


def loss_of(logits):
    return nn.functional.cross_entropy(logits, tt.tensor([0, 3]))


def assert_close(found, expected):
    tt.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_per_sample_gradients_are_those_of_a_loop(name):
    tt.manual_seed(0)
    model, inputs = build(name), MODELS[name][1]()
    parameters = dict(model.named_parameters())

    def loss(parameters, input):
        return loss_of(func.functional_call(model, parameters, input))

    found = func.vmap(func.grad(loss), (None, 0))(parameters, inputs)
    for place, input in enumerate(inputs):
        expected = tt.autograd.grad(loss(parameters, input), parameters)
        assert_close({path: each[place] for path, each in found.items()}, expected)


@pytest.mark.parametrize("name", MODELS)
def test_an_ensemble_runs_and_trains_as_its_members_do(name):
    tt.manual_seed(0)
    models, input = [build(name) for _ in range(3)], MODELS[name][1]()[0]
    parameters, buffers = func.stack_module_state(models)
    skeleton = copy.deepcopy(models[0]).to("meta")
    logits = func.vmap(lambda *state: func.functional_call(skeleton, state, input))(
        parameters, buffers
    )
    func.vmap(loss_of)(logits).sum().backward()
    for place, model in enumerate(models):
        assert_close(logits[place], model(input))
        loss_of(model(input)).backward()
        for path, parameter in model.named_parameters():
            assert_close(parameters[path].grad[place], parameter.grad)


@pytest.mark.parametrize("name", MODELS)
def test_hessian_products_agree_between_the_modes(name):
    tt.manual_seed(0)
    model, input = build(name), MODELS[name][1]()[0]
    parameters = dict(model.named_parameters())
    direction = {path: tt.randn_like(tensor) / 10 for path, tensor in parameters.items()}
    gradient = func.grad(lambda given: loss_of(func.functional_call(model, given, input)))
    found = func.jvp(gradient, (parameters,), (direction,))[1]
    assert_close(found, func.vjp(gradient, parameters)[1](direction)[0])


def test_batch_norm_updates_statistics_only_if_each_example_has_its_own():
    models, inputs = [nn.BatchNorm1d(2) for _ in range(3)], tt.rand(3, 4, 2)
    with pytest.raises(RuntimeError, match="replace_all_batch_norm_modules_"):
        func.vmap(models[0])(inputs)
    assert models[0].running_var.tolist() == [1, 1]
    state = func.stack_module_state(models)
    func.vmap(lambda state, x: func.functional_call(models[0], state, x))(state, inputs)
    assert_close(state[1]["running_mean"], inputs.mean(1) / 10)


@pytest.mark.parametrize(
    "program",
    [
        lambda lib: lib.func.stack_module_state([]),
        lambda lib: lib.func.stack_module_state([lib.nn.Linear(1, 1), lib.nn.Linear(1, 1).eval()]),
        lambda lib: lib.func.stack_module_state([lib.nn.Linear(1, 1), lib.nn.Tanh()]),
        lambda lib: lib.func.functional_call(lib.nn.Linear(1, 1), [{"bias": lib.ones(1)}] * 2),
        lambda lib: lib.func.functional_call(lib.nn.Linear(1, 1), 3),
    ],
)
def test_misuse_raises_pytorchs_error(program):
    check_refused(program)
