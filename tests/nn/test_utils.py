"""Reparametrised weights, pruning and the smaller tools in `nn.utils`."""

import copy
import importlib
import pickle

import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def run(lib, code, **names):
    utils = lib.nn.utils
    prune = importlib.import_module(f"{lib.__name__}.nn.utils.prune")
    tools = {"new": utils.parametrizations, "parametrize": utils.parametrize, "prune": prune}
    return eval(code, {**vars(lib.nn), "lib": lib, "utils": utils, **tools, **names})


def train(lib, layer, shape):
    seen = []
    for training in (True, True, False):
        layer.train(training).zero_grad()
        x = lib.rand(shape)
        y = layer(x) + layer(x + 1)  # two calls before one backward, as a GAN makes
        (y * lib.rand(y.shape)).sum().backward()
        seen += [y, {name: p.grad for name, p in layer.named_parameters()}]
        for p in layer.parameters():
            p.data -= 0.1 * p.grad
    return seen, repr(layer), copy.deepcopy(layer.state_dict())


# How to apply it, and how to take it off again.
REMOVE = "parametrize.remove_parametrizations(m, 'weight')"
METHODS = {
    "utils.weight_norm(m)": "utils.remove_weight_norm(m)",
    "utils.weight_norm(m, dim=None)": "utils.remove_weight_norm(m)",
    "utils.spectral_norm(m, n_power_iterations=2)": "utils.remove_spectral_norm(m)",
    "new.weight_norm(m, dim=1)": REMOVE,
    "new.spectral_norm(m)": REMOVE,
    "new.spectral_norm(new.weight_norm(m))": REMOVE,
    "new.orthogonal(m)": REMOVE,
    "new.orthogonal(m, orthogonal_map='cayley')": REMOVE,
    "new.orthogonal(m, orthogonal_map='matrix_exp', use_trivialization=False)": REMOVE,
    "new.orthogonal(m, orthogonal_map='householder', use_trivialization=False)": REMOVE,
    "parametrize.register_parametrization(m, 'weight', Tanh())": REMOVE[:-1] + ", False)",
    **dict.fromkeys(
        (
            "prune.random_unstructured(prune.l1_unstructured(m, 'weight', 0.3), 'weight', 2)",
            "prune.ln_structured(prune.random_structured(m, 'weight', 1, 0), 'weight', 1, 2, 0)",
            "prune.custom_from_mask(prune.identity(m, 'weight'), 'weight', m.weight > 0)",
            "prune.global_unstructured([(m, 'weight'), (m, 'bias')], "
            "prune.L1Unstructured, amount=5)",
        ),
        "prune.remove(m, 'weight')",
    ),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "layer", [("Linear(5, 3)", (2, 5)), ("ConvTranspose1d(4, 3, 3)", (2, 4, 5))]
)
def test_a_derived_weight_trains_like_pytorchs_and_can_be_made_plain(method, layer):
    def program(lib):
        m = run(lib, layer[0])
        run(lib, method, m=m)
        during = train(lib, m, layer[1])
        run(lib, METHODS[method], m=m)
        return during, type(m).__name__, m.state_dict()

    check_program(program, tolerance=30)


def test_assigning_caching_and_copying_a_parametrized_weight():
    def program(lib):
        parametrize, m = lib.nn.utils.parametrize, run(lib, "new.weight_norm(Linear(3, 2))")
        m.weight = lib.rand(2, 3)
        with parametrize.cached():
            assert m.weight is m.weight
        assert m.weight is not m.weight
        other = parametrize.transfer_parametrizations_and_params(m, lib.nn.Linear(3, 2))
        plain = parametrize.type_before_parametrizations(m).__name__
        return m.state_dict(), copy.deepcopy(m).weight, other.weight, plain

    check_program(program)


def test_removing_a_parametrization_leaves_a_copy_working():
    m = run(tinytensor, "new.weight_norm(Linear(3, 2))")
    twin = copy.deepcopy(m)
    run(tinytensor, REMOVE, m=m)
    assert twin.weight.equal(m.weight)


def test_checkpoints_of_the_hook_form_load_into_the_parametrization():
    old, new = (run(tinytensor, f"{form}.weight_norm(Linear(3, 2))") for form in ("utils", "new"))
    new.load_state_dict(old.state_dict())
    assert new.weight.allclose(old.weight)


def test_spectral_norm_reads_checkpoints_that_lack_the_right_vector():
    m, other = (run(tinytensor, "utils.spectral_norm(Linear(4, 3))") for _ in range(2))
    x = tinytensor.rand(4)
    y = m(x)
    state = {key: value for key, value in m.state_dict().items() if key != "weight_v"}
    other.load_state_dict({**state, "weight": m.weight.detach()})
    assert other.eval()(x).allclose(y, atol=1e-5)


def test_functional_call_uses_other_tensors_once_and_keeps_ties():
    def program(lib):
        m = run(lib, "Sequential(Linear(3, 3), BatchNorm1d(3), Linear(3, 3))")
        m[2].weight = m[0].weight
        given = {"0.weight": lib.rand(3, 3, requires_grad=True), "1.running_mean": lib.ones(3)}
        call, x = lib.nn.utils.stateless.functional_call, lib.rand(4, 3)
        tied, untied = call(m, given, x), call(m, given, (x,), tie_weights=False)
        tied.square().sum().backward()
        return tied, untied, given, given["0.weight"].grad, m[0].weight.grad, m.state_dict()

    check_program(program, tolerance=20)


@pytest.mark.parametrize(
    "code",
    [
        "utils.parameters_to_vector(m.parameters())",
        "utils.vector_to_parameters(lib.rand(9), m.parameters()), m.state_dict()",
        "utils.skip_init(Linear, 2, 3).weight.shape, lib.rand(2)",
        "utils.fuse_linear_bn_eval(m.eval(), norm).state_dict()",
        "utils.fuse_conv_bn_eval(Conv1d(2, 3, 2, bias=False).eval(), norm).state_dict()",
        "utils.fuse_conv_bn_eval(ConvTranspose1d(2, 3, 2).eval(), norm, True).state_dict()",
        "utils.convert_conv2d_weight_memory_format(Conv2d(2, 3, 2), lib.channels_last)"
        ".weight.stride()",
        "prune.is_pruned(m), prune.is_pruned(prune.identity(m, 'bias'))",
        "prune.L1Unstructured(2).prune(m.weight, importance_scores=lib.rand(3, 2))",
    ],
)
def test_small_tools(code):
    def program(lib):
        norm = lib.nn.BatchNorm1d(3)
        norm(lib.rand(5, 3))
        return run(lib, code, m=lib.nn.Linear(2, 3), norm=norm.eval())

    check_program(program)


@pytest.mark.parametrize(
    "code",
    [
        "utils.weight_norm(utils.weight_norm(m))",
        "utils.weight_norm(LazyLinear(3))",
        "utils.remove_spectral_norm(m)",
        "utils.spectral_norm(m, n_power_iterations=0)",
        "new.spectral_norm(m, dim=2)",
        "new.orthogonal(m, 'bias')",
        "new.orthogonal(m, orthogonal_map='givens')",
        "parametrize.register_parametrization(m, 'other', Tanh())",
        "parametrize.register_parametrization(m, 'weight', Flatten(0))",
        "setattr(parametrize.register_parametrization(m, 'bias', Tanh()), 'bias', lib.ones(3))",
        "parametrize.remove_parametrizations(new.weight_norm(m), 'weight', False)",
        "pickle.dumps(new.weight_norm(m))",
        "prune.l1_unstructured(m, 'weight', 1.5)",
        "prune.l1_unstructured(m, 'weight', 7)",
        "prune.ln_structured(m, 'bias', 1, 2, 0)",
        "prune.remove(m, 'weight')",
        "utils.skip_init(ReLU)",
        "utils.stateless.functional_call(m, {'bias': lib.ones(3)}, lib.ones(2), strict=True)",
        "utils.stateless.functional_call(m, {'bias': 1}, lib.ones(2))",
    ],
)
def test_misuse_raises_pytorchs_error(code):
    check_refused(lambda lib: run(lib, code, m=lib.nn.Linear(2, 3), pickle=pickle))


@pytest.mark.parametrize("dtype", [tinytensor.float64, tinytensor.complex128])
def test_weight_norm_has_true_first_and_second_derivatives(dtype):
    inputs = [tinytensor.rand(shape, dtype=dtype, requires_grad=True) for shape in ((3, 4), (3, 1))]
    assert tinytensor.autograd.gradcheck(tinytensor._weight_norm, inputs)
    assert tinytensor.autograd.gradgradcheck(tinytensor._weight_norm, inputs)
