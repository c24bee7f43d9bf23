"""The layers that take several inputs: the rarer losses, distances and Bilinear."""

import pytest

from tests.harness.bridge import tensors_in
from tests.harness.programs import check_program, check_refused

# A constructor call, and the arguments of a call.
LAYERS = {
    "Bilinear(4, 4, 2)": "x, y",
    "CosineSimilarity(0)": "x, y",
    "PairwiseDistance(1, keepdim=True)": "x, y",
    "CosineEmbeddingLoss(0.9, reduction='sum')": "x, y, signs[:3]",
    "GaussianNLLLoss(full=True, eps=0.5)": "x, y, y",
    "HingeEmbeddingLoss(0.5, reduce=False)": "x, signs",
    "MarginRankingLoss(0.2)": "x[0], y[0], signs",
    "MultiLabelMarginLoss(reduction='none')": "x, lib.tensor([[1, 2, -1, 0]] * 3)",
    "MultiLabelSoftMarginLoss(lib.rand(4))": "x, y",
    "MultiMarginLoss(2, 0.3, lib.rand(4))": "x, classes",
    "PoissonNLLLoss(False, True, eps=0.1)": "x, 3 * y",
    "SoftMarginLoss(size_average=False)": "x, signs",
    "TripletMarginLoss(0.5, 3, swap=True)": "x, y, x.flip(1)",
    "TripletMarginWithDistanceLoss(margin=2)": "x, y, x.flip(1)",
    "CTCLoss(3, 'sum', True)": "x.log_softmax(1), classes[1:], [3], [2]",
    "LinearCrossEntropyLoss(4, 5, bias=True, ignore_index=2)": "x, classes",
    "LinearCrossEntropyLoss(4, 5, out_features=(2,))": "x, classes[:, None].expand(3, 2)",
    "AdaptiveLogSoftmaxWithLoss(4, 7, [1, 3], 1.5, True)": "x, classes",
}


def run(lib, code, **names):
    return eval(code, {**vars(lib.nn), "lib": lib, **names})


@pytest.mark.filterwarnings("ignore:.*size_average")
@pytest.mark.parametrize("recipe", LAYERS)
def test_layer_trains_like_pytorchs(recipe):
    def program(lib):
        layer = run(lib, recipe)
        seen = [repr(layer), sorted(vars(layer)), type(layer).__module__.partition(".")[2]]
        names = {"signs": lib.tensor([1.0, -1, -1, 1]), "classes": lib.tensor([3, 2, 0])}
        for _ in range(3):
            x, y = lib.rand(3, 4, requires_grad=True), lib.rand(3, 4)
            results = tensors_in(layer(*run(lib, LAYERS[recipe], x=x, y=y, **names)))
            sum(result.sum() for result in results).backward()
            seen += [results, x.grad]
            for p in layer.parameters():
                p.data -= 0.05 * p.grad
        return seen, layer.state_dict()

    check_program(program, tolerance=5)


def test_adaptive_softmax_predicts_every_class():
    def program(lib):
        layer, x = lib.nn.AdaptiveLogSoftmaxWithLoss(8, 9, [2, 5], 2.0), 5 * lib.randn(20, 8)
        return layer.log_prob(x), layer.predict(x), tuple(layer(x[0], lib.tensor(6)))

    check_program(program, tolerance=10)


@pytest.mark.parametrize(
    "code",
    [
        "AdaptiveLogSoftmaxWithLoss(8, 9, [5, 2])",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [9])",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [2])(lib.ones(1, 8), lib.tensor([9]))",
        "AdaptiveLogSoftmaxWithLoss(8, 9, [2])(lib.ones(2, 8), lib.tensor([1]))",
        "Bilinear(0, 1, 1)",
        "LinearCrossEntropyLoss(2, 3, weight=lib.ones(2))",
        "LinearCrossEntropyOptions(chunking_method='halves')",
        "MultiMarginLoss(p=3)",
        "TripletMarginLoss(0)",
        "Softmax2d()(lib.ones(2, 2))",
    ],
)
def test_bad_settings_and_inputs_raise_pytorchs_error(code):
    check_refused(lambda lib: run(lib, code))
