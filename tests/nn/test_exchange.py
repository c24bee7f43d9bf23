"""Whole pickled models pass between the two libraries, and go on training there."""

import io

import pytest
import torch

import tinytensor
from tests.harness import assert_same
from tests.harness.bridge import tensors_in
from tests.harness.programs import check_program

MODELS = [
    "Sequential(Linear(4, 4), PReLU(), Dropout(), LayerNorm(4), Softmax(1), ReLU6())",
    "Sequential(LazyLinear(3), LazyBatchNorm1d())",
    "LSTM(4, 3, 2, bidirectional=True)",
    "RNN(4, 3)",
    "TransformerEncoder(TransformerEncoderLayer(4, 2, 8, batch_first=True), 2)",
    "TransformerEncoderLayer(4, 2, 8, activation='gelu')",
    "utils.spectral_norm(Linear(4, 3))",
    "utils.weight_norm(Linear(4, 3))",
    "DataParallel(Linear(4, 3))",
]


def step(lib, model):
    lib.manual_seed(1)
    results = tensors_in(model(lib.rand(2, 5, 4)))
    (results[0] * lib.rand(results[0].shape)).sum().backward()
    with lib.no_grad():
        inferred = model.eval()(lib.rand(2, 5, 4))
    model.load_state_dict(model.state_dict())
    return repr(model), results, inferred, [p.grad for p in model.parameters()]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("writer", [torch, tinytensor], ids=["from_pytorch", "to_pytorch"])
@pytest.mark.parametrize("recipe", MODELS)
def test_a_whole_model_loads_in_both_libraries(recipe, writer):
    file = io.BytesIO()
    writer.save(eval(recipe, {**vars(writer.nn), "DataParallel": writer.nn.DataParallel}), file)
    loaded = {
        lib: lib.load(io.BytesIO(file.getvalue()), weights_only=False)
        for lib in (tinytensor, torch)
    }
    assert_same(*(step(lib, model) for lib, model in loaded.items()), 20)


def test_a_module_has_pytorchs_attributes():
    check_program(lambda lib: sorted(vars(lib.nn.Module())))
