import torch

from tests.harness import FLOATS, Index, Mask, Row, T, Values, call


def row(name, /, *samples, **flags):
    return Row(f"nn.functional.{name}", *samples, **{"kernel": True, **flags})


def constant(*shape):
    return T(*shape, low=0.5, high=2, grad=False)


def batch_norm(lib, input, mean, variance, *args, **kwargs):
    """Also returns the running statistics, which the call updates."""
    mean, variance = mean.clone(), variance.clone()
    return lib.nn.functional.batch_norm(input, mean, variance, *args, **kwargs), mean, variance


def layer_weights(gates, inputs, units=3):
    return [T(gates * units, inputs), T(gates * units, units), T(gates * units), T(gates * units)]


def recurrent_rows(kind, gates):
    def state(*shape):
        return [T(*shape), T(*shape)] if kind == "lstm" else T(*shape)

    deep = [*layer_weights(gates, 2) * 2, *layer_weights(gates, 6) * 2]
    samples = [
        call(
            T(4, 2, 2), state(1, 2, 3), layer_weights(gates, 2), True, 1, 0.0, False, False, False
        ),
        call(T(2, 3, 2), state(4, 2, 3), deep, True, 2, 0.0, False, True, True),
        call(
            T(3, 2, 2),
            state(1, 2, 3),
            layer_weights(gates, 2)[:2],
            False,
            1,
            0.0,
            True,
            False,
            False,
        ),
    ]
    unchecked = "PyTorch checks these shapes in the module, and the function may crash on them"
    skip = {"empty": unchecked, "scalar": unchecked}
    cell = call(T(2, 4), state(2, 3), *layer_weights(gates, 4))
    return [
        Row(kind, *samples, dtypes=FLOATS, kernel=True, skip=skip),
        Row(f"{kind}_cell", cell, dtypes=FLOATS, skip=skip),
    ]


SOFTMAX = [call(T(3, 4), -1), call(T(2, 3, 4), 1), call(T(2, 3), 1, dtype=torch.float64)]
NO_CLASSES = {"scalar": "we raise RuntimeError; PyTorch has that or IndexError, by its arguments"}
HEADS = [T(2, 2, 5, 3), T(2, 2, 6, 3), T(2, 2, 6, 3)]

ROWS = [
    Row("softmax", *SOFTMAX, bad=[call(T(3), 1)], kernel=True),
    Row("log_softmax", *SOFTMAX, kernel=True),
    row("softmax", call(T(3, 4), dim=1), kernel=False),
    row("log_softmax", call(T(3, 4), dim=0), kernel=False),
    row("softmin", call(T(3, 4), dim=1), kernel=False),
    row(
        "nll_loss",
        call(T(5, 4), Index(5, high=4)),
        call(T(5, 4), Index(5, high=4), constant(4), ignore_index=1),
        call(T(2, 4, 3), Index(2, 3, high=4), reduction="none"),
        call(T(4), Index(high=4), reduction="none"),
        bad=[call(T(2, 4), Values([0, 4], dtype=torch.int64)), call(T(5, 4), Index(3, high=4))],
    ),
    row(
        "cross_entropy",
        call(T(5, 4), Index(5, high=4)),
        call(T(6, 4), Index(6, high=4), constant(4), ignore_index=1, label_smoothing=0.2),
        call(T(2, 4, 3), Index(2, 3, high=4), reduction="sum"),
        call(T(4), Index(high=4), reduction="none"),
        bad=[
            call(T(2, 4), Values([0, -1], dtype=torch.int64)),
            call(T(5, 4), Index(5, high=4), constant(3)),
            call(T(5, 4), Index(5, high=4), reduction="most"),
        ],
    ),
    row(
        "cross_entropy",
        call(T(3, 4), T(3, 4, low=0, high=1), constant(4), label_smoothing=0.1),
        call(T(2, 4, 3), T(2, 4, 3, low=0, high=1), reduction="none"),
        name="cross_entropy_of_probabilities",
        skip={"empty": "with no classes our mean is 0, and PyTorch's is 0 / 0", **NO_CLASSES},
    ),
    row(
        "layer_norm",
        call(T(3, 5), (5,), T(5), T(5)),
        call(T(2, 3, 2, 4), (2, 4), T(2, 4)),
        call(T(3, 5), (5,), None, T(5), 0.1),
        bad=[call(T(3, 5), (3,)), call(T(3, 5), (5,), T(4))],
    ),
    row("rms_norm", call(T(3, 5), (5,), T(5)), call(T(2, 3, 4), (3, 4), eps=0.1), kernel=False),
    row(
        "group_norm",
        call(T(2, 4, 3, 2), 2, T(4), T(4)),
        call(T(3, 6), 2),
        bad=[call(T(2, 4, 3), 3)],
    ),
    Row(
        batch_norm,
        call(T(4, 3, 2, 3), constant(3), constant(3), T(3), T(3), True, 0.3),
        call(T(4, 3, 2, 3), constant(3), constant(3), T(3), T(3)),
        call(T(5, 3), constant(3), constant(3), training=True),
        bad=[call(T(1, 3), constant(3), constant(3), training=True), call(T(4, 3), T(2), T(2))],
        skip={"empty": "we accept a tensor with no channels, on which PyTorch trips", **NO_CLASSES},
        name="batch_norm",
        covers=["nn.functional.batch_norm"],
        kernel=True,
    ),
    row(
        "scaled_dot_product_attention",
        call(*HEADS),
        call(*HEADS, is_causal=True, scale=0.3),
        call(*HEADS, Mask(5, 6)),
        call(*HEADS, T(2, 1, 5, 6)),
        call(T(2, 5, 3), T(2, 4, 3), T(2, 4, 2)),
        call(T(1, 4, 5, 3), T(1, 2, 6, 3), T(1, 2, 6, 3), enable_gqa=True),
        bad=[call(T(2, 5, 3), T(2, 4, 2), T(2, 4, 2))],
    ),
    *recurrent_rows("lstm", 4),
    *recurrent_rows("gru", 3),
    *recurrent_rows("rnn_tanh", 1),
    *recurrent_rows("rnn_relu", 1),
]
