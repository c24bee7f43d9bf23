"""Cases for the fused operators that layers, losses and optimizers are made of."""

from __future__ import annotations

from typing import Any

from .steps import (
    Case,
    Library,
    Step,
    channels_last,
    functional,
    integers,
    positive,
    run,
    with_gradients,
)

IMAGES, TOKENS, HEADS = (12, 48, 44, 44), (10, 160, 640), (3, 6, 320, 48)


def recurrent(kind: str, *, train: bool, batch: int = 20, **options: Any) -> Case:
    def case(lib: Library) -> Step:
        layer, input = getattr(lib.nn, kind)(80, 160, **options), lib.randn(40, batch, 80)
        if not train:
            return lib.no_grad()(lambda: layer(input)[0])
        weights = list(layer.parameters())
        return lambda: lib.autograd.grad(layer(input)[0].sum(), weights)

    return case


def update(kind: str, count: int, shape: tuple[int, ...], **options: Any) -> Case:
    def case(lib: Library) -> Step:
        weights = [lib.randn(shape, requires_grad=True) for _ in range(count)]
        for weight in weights:
            weight.grad = lib.randn(shape)
        optimizer = getattr(lib.optim, kind)(weights, lr=0.02, **options)

        def step() -> Any:
            optimizer.step()
            return weights[-1]

        return step

    return case


def batch_norm(lib: Library, input: Any, weight: Any, bias: Any) -> Any:
    return lib.nn.functional.batch_norm(input, None, None, weight, bias, training=True)


same_size = functional("conv2d", padding=1)
depthwise = functional("conv2d", padding=2, groups=48)
attention = functional("scaled_dot_product_attention")
causal_attention = functional("scaled_dot_product_attention", is_causal=True)

FAMILIES: dict[str, dict[str, Case]] = {
    "convolution": {
        "3x3": run(same_size, IMAGES, (80, 48, 3, 3), (80,)),
        "3x3_one_image": run(same_size, (1, 96, 38, 38), (96, 96, 3, 3)),
        "3x3_many_channels": run(same_size, (6, 320, 10, 10), (320, 320, 3, 3)),
        "3x3_channels_last": run(same_size, channels_last(*IMAGES), (80, 48, 3, 3)),
        "3x3_grad": with_gradients(same_size, IMAGES, (48, 48, 3, 3), (48,)),
        "1x1": run(functional("conv2d"), IMAGES, (144, 48, 1, 1)),
        "1x1_grad": with_gradients(functional("conv2d"), IMAGES, (144, 48, 1, 1)),
        "5x5_stem": run(functional("conv2d", stride=2), (6, 3, 160, 160), (32, 3, 5, 5)),
        "strided_grad": with_gradients(functional("conv2d", stride=2), IMAGES, (96, 48, 3, 3)),
        "dilated": run(functional("conv2d", dilation=2), IMAGES, (48, 48, 3, 3)),
        "grouped": run(functional("conv2d", groups=4), IMAGES, (96, 12, 3, 3)),
        "depthwise": run(depthwise, IMAGES, (48, 1, 5, 5)),
        "depthwise_grad": with_gradients(depthwise, IMAGES, (48, 1, 5, 5)),
        "transposed_grad": with_gradients(
            functional("conv_transpose2d", stride=2, padding=1), (12, 96, 18, 18), (96, 48, 4, 4)
        ),
        "1d_grad": with_gradients(functional("conv1d"), (12, 64, 700), (64, 64, 5)),
        "3d": run(functional("conv3d", padding=1), (2, 16, 20, 24, 24), (32, 16, 3, 3, 3)),
    },
    "pooling": {
        "max": run(functional("max_pool2d", 3, 2, 1), IMAGES),
        "max_grad": with_gradients(functional("max_pool2d", 2), IMAGES),
        "average_grad": with_gradients(functional("avg_pool2d", 2), IMAGES),
        "adaptive_grad": with_gradients(functional("adaptive_avg_pool2d", 5), IMAGES),
    },
    "normalisation": {
        "layer": run(functional("layer_norm", (640,)), TOKENS),
        "layer_grad": with_gradients(
            lambda lib, x, *affine: lib.nn.functional.layer_norm(x, (640,), *affine),
            *(TOKENS, (640,), (640,)),
        ),
        "batch_eval": run(functional("batch_norm"), IMAGES, (48,), positive(48), (48,), (48,)),
        "batch_grad": with_gradients(batch_norm, IMAGES, (48,), (48,)),
        "group_grad": with_gradients(functional("group_norm", 8), IMAGES),
    },
    "softmax": {
        "rows": run(functional("softmax", -1), TOKENS),
        "short_rows": run(functional("softmax", -1), (60_000, 10)),
        "channels": run(functional("softmax", 1), IMAGES),
        "rows_grad": with_gradients(functional("softmax", -1), TOKENS),
        "log_grad": with_gradients(functional("log_softmax", -1), (96, 12_000)),
    },
    "attention": {
        "full": run(attention, HEADS, HEADS, HEADS),
        "causal_long": run(causal_attention, *[(1, 4, 1500, 64)] * 3),
        "masked": run(attention, HEADS, HEADS, HEADS, (320, 320)),
        "one_query": run(attention, (1, 10, 1, 64), *[(1, 10, 700, 64)] * 2),
        "causal_grad": with_gradients(causal_attention, HEADS, HEADS, HEADS),
    },
    "losses": {
        "cross_entropy_grad": with_gradients(
            functional("cross_entropy"), (300, 11_000), integers(11_000, 300)
        ),
        "cross_entropy_pixels_grad": with_gradients(
            functional("cross_entropy"), IMAGES, integers(48, 12, 44, 44)
        ),
        "mse_grad": with_gradients(functional("mse_loss"), TOKENS, TOKENS),
        "logistic_grad": with_gradients(
            functional("binary_cross_entropy_with_logits"), TOKENS, positive(*TOKENS)
        ),
    },
    "recurrent": {
        "lstm_grad": recurrent("LSTM", train=True),
        "lstm_one_sequence": recurrent("LSTM", train=False, batch=1),
        "gru_grad": recurrent("GRU", train=True),
        "gru_bidirectional": recurrent("GRU", train=False, bidirectional=True),
    },
    "optimizers": {
        "sgd_momentum": update("SGD", 10, (700, 450), momentum=0.9),
        "adam": update("Adam", 10, (700, 450)),
        "adamw_many_small": update("AdamW", 150, (24, 40)),
    },
}
