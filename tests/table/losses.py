from tests.harness import FLOATS, Row, T, Values, call


def each_reduction(*args, **kwargs):
    return [call(*args, reduction=name, **kwargs) for name in ("none", "mean", "sum")]


def chances(*shape, **options):
    return T(*shape, low=0.05, high=0.95, **options)


PAIR = T(3, 4), T(3, 4)
WEIGHT = chances(3, 4)
BAD = [call(T(3), T(4)), call(*PAIR, reduction="median")]
BAD_WEIGHT = [*BAD, call(*PAIR, weight=T(4))]

ROWS = [
    *(
        Row(
            f"nn.functional.{name}",
            *each_reduction(*PAIR),
            *each_reduction(*PAIR, weight=WEIGHT),
            call(T(3, 1), T(4)),
            call(*PAIR, size_average=False),
            call(*PAIR, reduce=False),
            bad=BAD_WEIGHT,
        )
        for name in ("mse_loss", "l1_loss")
    ),
    Row(
        "nn.functional.huber_loss",
        *each_reduction(*PAIR, delta=0.7),
        call(*PAIR, weight=WEIGHT),
        bad=[*BAD_WEIGHT, call(*PAIR, delta=0.0)],
    ),
    Row(
        "nn.functional.smooth_l1_loss",
        *each_reduction(*PAIR, beta=0.7),
        call(*PAIR, beta=0.0),
        bad=[*BAD, call(*PAIR, beta=-1.0)],
    ),
    Row(
        "nn.functional.binary_cross_entropy",
        *each_reduction(chances(3, 4), chances(3, 4)),
        call(chances(3, 4), chances(3, 4), T(4, grad=False)),
        bad=[
            call(chances(3, 1), chances(3, 4)),
            call(Values([1.5]), Values([1.0])),
            call(Values([0.5]), Values([-1.0])),
            call(chances(3), chances(3), T(2, 3)),
        ],
        dtypes=FLOATS,
    ),
    Row(
        "nn.functional.binary_cross_entropy",
        call(Values([0.0, 0.0, 1.0, 1.0]), Values([0.0, 1.0, 0.0, 1.0]), reduction="none"),
        name="binary_cross_entropy_when_certain",
        dtypes=FLOATS,
        grad=False,
    ),
    Row(
        "nn.functional.binary_cross_entropy_with_logits",
        *each_reduction(T(3, 4), chances(3, 4)),
        call(T(3, 4), chances(3, 4), T(4, grad=False), pos_weight=chances(4, grad=False)),
        call(Values([200.0, -200.0, 0.0]), Values([0.0, 1.0, 1.0]), reduction="none"),
        bad=[call(T(3, 1), T(3, 4)), call(T(3), T(3), pos_weight=T(2, 3))],
    ),
    Row(
        "nn.functional.kl_div",
        *each_reduction(T(3, 4), chances(3, 4)),
        call(*PAIR, reduction="batchmean", log_target=True),
        call(T(3), Values([0.0, 0.25, 0.75], grad=False), reduction="batchmean"),
        bad=BAD,
    ),
]
