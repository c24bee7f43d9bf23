"""The spatial layers start with PyTorch's weights, print as it does, and train as it does."""

import copy
import pickle

import pytest

import tinytensor
from tests.harness.bridge import tensors_in
from tests.harness.programs import check_program, check_refused

# A constructor call, and the shape of an input.
LAYERS = {
    "Upsample(scale_factor=(2, 1.5), mode='bicubic', align_corners=True)": (1, 2, 3, 4),
    "Upsample(5, mode='linear')": (2, 2, 3),
    "UpsamplingNearest2d(scale_factor=2)": (1, 2, 3, 2),
    "UpsamplingBilinear2d((4, 5))": (1, 2, 3, 2),
    "Unfold(2, padding=1, stride=(1, 2))": (1, 2, 3, 4),
    "Fold((4, 5), 2)": (1, 8, 12),
    "PixelShuffle(2)": (1, 4, 2, 3),
    "PixelUnshuffle(2)": (1, 2, 2, 4),
    "ChannelShuffle(2)": (1, 6, 2),
    "LocalResponseNorm(2, 0.5)": (2, 5, 3),
    "FractionalMaxPool2d(2, output_ratio=0.6, return_indices=True)": (2, 2, 7, 9),
    "FractionalMaxPool3d(2, 3)": (2, 6, 7, 8),
    "InstanceNorm1d(3, affine=True, track_running_stats=True)": (3, 5),
    "InstanceNorm2d(3)": (2, 3, 4, 2),
    "InstanceNorm3d(2, 0.1, None, True, True, bias=False)": (2, 2, 2, 3, 2),
    "SyncBatchNorm(3, momentum=None)": (4, 3, 2),
    "LazyConv1d(4, 3, groups=2, padding='same', padding_mode='reflect')": (2, 4, 6),
    "LazyConv2d(out_channels=3, kernel_size=2, bias=False)": (2, 4, 4),
    "LazyBatchNorm1d(affine=False)": (5, 3),
    "LazyInstanceNorm2d(track_running_stats=False)": (2, 3, 2, 3),
}
FOR_EACH_RANK = """
    AdaptiveMaxPool{}d(2,True) LPPool{}d(2,2,1) ReflectionPad{}d(2) ReplicationPad{}d(1)
    CircularPad{}d(2) ConstantPad{}d(1,2.5) ZeroPad{}d(1) LazyConv{}d(3,2)
    LazyConvTranspose{}d(3,2,2) LazyBatchNorm{}d() LazyInstanceNorm{}d()
"""
for rank in (1, 2, 3):
    LAYERS |= dict.fromkeys(
        FOR_EACH_RANK.replace("{}", str(rank)).split(), (2, 2, 3, 4, 3)[: rank + 2]
    )


def build(lib, recipe):
    return eval(recipe, {**vars(lib.nn), "lib": lib})


def train(lib, layer, make_inputs):
    """Everything that can be seen during two steps of training and one of evaluation."""
    seen = [repr(layer)]
    for training in (True, True, False):
        inputs = make_inputs()
        results = tensors_in(layer.train(training)(*inputs))
        layer.zero_grad()
        sum((y * lib.rand(y.shape)).sum() for y in results).backward()
        seen += [results, [x.grad for x in inputs], [p.grad for p in layer.parameters()]]
        for p in layer.parameters():
            p.data -= 0.05 * p.grad
    restored = pickle.loads(pickle.dumps(layer))
    return seen, repr(layer), type(layer).__module__.partition(".")[2], restored.state_dict()


@pytest.mark.parametrize("recipe", LAYERS)
def test_layer_trains_and_evaluates_like_pytorch(recipe):
    def program(lib):
        return train(
            lib, build(lib, recipe), lambda: [(lib.rand(LAYERS[recipe]) - 0.5).requires_grad_()]
        )

    check_program(program, tolerance=10)


@pytest.mark.parametrize(
    "recipe",
    [
        "EmbeddingBag(7, 3)",
        "EmbeddingBag(7, 3, mode='max', padding_idx=-2)",
        "EmbeddingBag(7, 3, 1.0, mode='sum', include_last_offset=True)",
        "EmbeddingBag.from_pretrained(lib.rand(7, 3), freeze=False, padding_idx=1)",
    ],
)
def test_embedding_bag_trains_like_pytorch(recipe):
    def program(lib):
        return train(lib, build(lib, recipe), lambda: [lib.randint(7, (9,)), lib.tensor([0, 4, 9])])

    check_program(program)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_cross_map_norm_has_pytorchs_values_and_their_true_gradient(size):
    def program(lib):
        layer = lib.nn.CrossMapLRN2d(size, 0.5)
        return repr(layer), layer(lib.rand(2, 7, 2, 2))

    check_program(program)
    x = tinytensor.rand(1, 6, 1, 2, dtype=tinytensor.float64, requires_grad=True)
    assert tinytensor.autograd.gradcheck(tinytensor.nn.CrossMapLRN2d(size, 0.5), x)


def test_embedding_bag_divides_gradients_by_the_uses_of_a_row():
    layer = tinytensor.nn.EmbeddingBag(4, 1, scale_grad_by_freq=True, mode="sum")
    layer(tinytensor.tensor([[3, 1, 3], [3, 0, 0]])).backward(tinytensor.tensor([[3.0], [6.0]]))
    assert layer.weight.grad.flatten().tolist() == [6, 3, 0, 4]


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_unpooling_returns_each_maximum_to_its_place(rank):
    def program(lib):
        x = lib.rand(2, 2, *[5] * rank)
        pooled = build(lib, f"MaxPool{rank}d(2, return_indices=True)")(x)
        unpool = build(lib, f"MaxUnpool{rank}d(2)")
        return repr(unpool), unpool(*pooled, output_size=x.shape)

    check_program(program)


@pytest.mark.parametrize(
    "recipe", ["Conv2d(3, 2, 2)", "BatchNorm2d(3)", "InstanceNorm2d(3, 1e-5, 0.1, True, True)"]
)
def test_lazy_layer_keeps_the_weights_that_it_loaded(recipe):
    plain, x = build(tinytensor, recipe), tinytensor.rand(2, 3, 4, 4)
    tinytensor.nn.init.normal_(plain.bias)
    lazy = build(tinytensor, "Lazy" + recipe.replace("(3, ", "(").replace("(3)", "()"))
    lazy.load_state_dict(plain.state_dict())
    assert lazy(x).equal(plain(x))
    assert repr(lazy) == repr(plain)


def test_sync_batch_norm_takes_over_the_tensors_and_mode_of_each_batch_norm():
    nn = tinytensor.nn
    model = nn.Sequential(nn.Conv1d(2, 3, 1), nn.Sequential(nn.BatchNorm1d(3, bias=False))).eval()
    before, weight, x = copy.deepcopy(model), model[1][0].weight, tinytensor.rand(2, 2, 4)
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    assert type(converted[1][0]) is nn.SyncBatchNorm
    assert converted[1][0].weight is weight
    assert list(converted.state_dict()) == list(before.state_dict())
    assert converted(x).equal(before(x))


def test_libraries_can_build_on_the_private_bases():
    def program(lib):
        conv, utils = lib.nn.modules.conv, lib.nn.modules.utils
        window = [utils._pair(n) for n in (3, 2, 1, 1)]
        layer = conv._ConvTransposeNd(2, 4, *window, True, (0, 0), 2, True, "zeros")
        extra = layer._output_padding(lib.ones(2, 3, 3), [6, 5], [2, 2], [1, 1], [3, 3], 2)
        sizes = utils._list_with_default([None, 2], [1, 5, 6])
        return repr(layer), layer.state_dict(), layer._reversed_padding_repeated_twice, extra, sizes

    check_program(program)


def test_a_prefix_comes_off_the_keys_and_the_metadata():
    def program(lib):
        state = lib.nn.ModuleDict({"module": lib.nn.Sequential(lib.nn.BatchNorm1d(2))}).state_dict()
        lib.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
        return state, sorted(state._metadata)

    check_program(program)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_nn_grad_gives_the_gradients_of_a_convolution(rank):
    def program(lib):
        x, weight = lib.rand(2, 4, *[6] * rank), lib.rand(2, 2, *[3] * rank)
        grad, settings = lib.rand(2, 2, *[3] * rank), (2, 1, 1, 2)
        return (
            getattr(lib.nn.grad, f"conv{rank}d_input")(x.shape, weight, grad, *settings),
            getattr(lib.nn.grad, f"conv{rank}d_weight")(x, weight.shape, grad, *settings),
        )

    check_program(program, tolerance=5)


@pytest.mark.parametrize(
    "recipe",
    [
        "InstanceNorm2d(3)(lib.ones(3, 4))",
        "InstanceNorm1d(3, affine=True)(lib.ones(2, 4, 5))",
        "FractionalMaxPool2d(2)",
        "FractionalMaxPool2d(2, 3, 0.5)",
        "FractionalMaxPool3d(2, output_ratio=1.5)",
        "CircularPad2d(1)(lib.ones(3, 3))",
        "ReflectionPad1d(3)(lib.ones(2, 3))",
        "LazyConv2d(2, 3)(lib.ones(4, 4))",
        "LazyConv1d(2, 1, groups=2)(lib.ones(1, 3, 4))",
        "SyncBatchNorm(3)(lib.ones(3))",
        "EmbeddingBag(3, 2, padding_idx=3)",
        "MaxUnpool1d(2)(lib.ones(1, 2), lib.tensor([[0, 3]]), [9])",
        "lib.nn.grad.conv1d_input((1, 1, 5), lib.ones(1, 1, 2), lib.ones(1, 1, 3))",
    ],
)
def test_bad_settings_and_inputs_raise_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe))
