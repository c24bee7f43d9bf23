import numpy as np
import torch

from tests.harness import REALS, Row, T, Values, call

SIZES = [call(2, 3), call((2, 0, 3)), call(()), call(size=[4], dtype=torch.int16)]
BAD_SIZES = [call(-1), call(2.0), call(), call(2**40, 2**40), call(2, dtype="float32")]
LIKE = [
    call(T(3, 4)),
    call(T(2, 3, 4, 5), dtype=torch.float64),
    call(T(2, 3, 4, 5), memory_format=torch.channels_last),
    call(T(2, 3, 4, 5), memory_format=torch.contiguous_format),
]
BAD_LIKE = [call([1.0]), call(T(3, 4), memory_format=torch.channels_last)]
NEW = [call(T(3), 2, 3), call(T(3), ()), call(T(3), (4,), dtype=torch.int8)]
EXACT = {"tolerance": 0, "grad": False}
BLANK = {"values": False, "grad": False}

CASTS = ["bool", "byte", "char", "short", "int", "long"]
CASTS += ["half", "bfloat16", "float", "double", "cfloat", "cdouble"]

ROWS = [
    Row("empty", *SIZES, call(2, 3, 4, 5, memory_format=torch.channels_last), **BLANK),
    *(Row(name, *SIZES, bad=BAD_SIZES, **EXACT) for name in ("zeros", "ones")),
    Row("empty_like", *LIKE, bad=BAD_LIKE, **BLANK),
    *(Row(name, *LIKE, bad=BAD_LIKE, **EXACT) for name in ("zeros_like", "ones_like")),
    Row("new_empty", *NEW, **BLANK),
    *(Row(name, *NEW, bad=[call(T(3), -1)], **EXACT) for name in ("new_zeros", "new_ones")),
    Row(
        "empty_strided",
        call((2, 3), (1, 4)),
        call((2, 0), (0, 7), dtype=torch.int8),
        bad=[call((2, 3), (1,)), call((2,), (-1,)), call((-2,), (1,))],
        **BLANK,
    ),
    Row("new_empty_strided", call(T(3), (2, 3), (1, 2)), **BLANK),
    Row(
        "full",
        *(call((2, 3), value) for value in (True, 3, -2.5, 1 + 2j, float("inf"))),
        call((2,), 2.9, dtype=torch.int32),
        call((2,), -1, dtype=torch.uint8),
        bad=[
            call((2,), 300, dtype=torch.uint8),
            call((2,), 1e10, dtype=torch.float16),
            call((2,), float("nan"), dtype=torch.int64),
            call((2,), 1j, dtype=torch.float32),
            call((2,), "1"),
        ],
        **EXACT,
    ),
    Row("full_like", call(T(3, 4), 2), call(T(2, 3, 4, 5), 2.5, dtype=torch.float64), **EXACT),
    Row("new_full", call(T(3), (2, 2), 7), **EXACT),
    Row("scalar_tensor", call(3), call(2.5, dtype=torch.int64), call(True), **EXACT),
    Row(
        "Tensor.fill_",
        call(T(3, 4), 2),
        call(T(2, 3, 4, 5), T()),
        bad=[call(T(3), T(3)), call(T(3, dtype=torch.int8), 200)],
    ),
    Row("fill", call(T(3, 4), 2), tolerance=0),
    Row("Tensor.zero_", call(T(3, 4)), call(T(2, 3, 4, 5)), tolerance=0),
    Row(
        "arange",
        call(5),
        call(0),
        call(2, 2000, 3),
        call(5, -4, -2),
        call(0.5, 3, 0.3),
        call(2**53, 2**53 + 3),
        call(end=4, dtype=torch.float16),
        call(0, 2.5, 1.5, dtype=torch.int64),
        call(-0.5, 2.5, 1.5, dtype=torch.int32),
        bad=[
            call(0, 5, 0),
            call(0, 5, -1),
            call(float("inf")),
            call(0, 1e300, 1e-300),
            call(3, dtype=torch.bool),
        ],
        grad=False,
    ),
    Row(
        "linspace",
        *(call(-1, 2.5, steps) for steps in (0, 1, 2, 7, 50)),
        call(0, 1j, 4),
        call(-2.7, 10.5, 7, dtype=torch.int64),
        bad=[call(0, 1, -1), call(0, 1j, 3, dtype=torch.float32), call(T(1), 2, 3), call(0, 1)],
        grad=False,
    ),
    Row(
        lambda lib, start, end: lib.linspace(start, end, 5, device=start.device),
        call(T(), T()),
        name="linspace_between_tensors",
        grad=False,
        dynamic=True,
    ),
    Row(
        "logspace",
        call(-1, 2.5, 7),
        call(0, 4, 5, base=2, dtype=torch.int64),
        call(1, 1j, 3),
        bad=[call(0, 1, -1)],
        grad=False,
    ),
    Row(
        "eye",
        *(call(*size) for size in [(3,), (0,), (2, 4), (4, 2), (3, 0)]),
        call(2, dtype=torch.bool),
        bad=[call(-1), call(2, -1)],
        **EXACT,
    ),
    Row(
        "tensor",
        *(call(data) for data in (1, 2.5, True, 1j, [], [[], []], [[1, 2.0], (True, 4)], range(3))),
        call([np.float64(1), 2]),
        call([np.arange(3, dtype=np.int16)] * 2),
        call([1.9, -1.9], dtype=torch.int8),
        call([0.0, 0.5], dtype=torch.bool),
        call([1e40, 2**70], dtype=torch.float32),
        bad=[
            call([[1, 2], [3]]),
            call([1, [2]]),
            call([[1], 2]),
            call("12"),
            call(b"12"),
            call(None),
            call([2**70]),
            call([300], dtype=torch.uint8),
            call([1j], dtype=torch.float32),
            call([1], requires_grad=True),
        ],
        **EXACT,
    ),
    Row("new_tensor", call(T(3), [[1, 0]]), **EXACT),
    Row("as_tensor", call(T(3, 4)), call(T(3, 4), dtype=torch.complex128), call([1, 2])),
    Row("asarray", call(T(3, 4), requires_grad=False), call([1.5]), grad=False),
    Row(
        lambda lib: lib.from_numpy(np.arange(12.0).reshape(3, 4)[1:, ::2].T),
        call(),
        name="from_numpy",
        covers=["from_numpy"],
        skip={"reference": "an array is on the cpu", "meta": "an array is on the cpu"},
        **EXACT,
    ),
    Row(
        lambda lib, **options: lib.frombuffer(bytearray(range(16)), **options),
        call(dtype=torch.int32),
        call(dtype=torch.int16, offset=2, count=3),
        bad=[
            call(dtype=torch.int32, count=5),
            call(dtype=torch.int32, offset=16),
            call(dtype=torch.int64, offset=4),
            call(dtype=torch.int32, count=0),
        ],
        name="frombuffer",
        covers=["frombuffer"],
        skip={"reference": "a buffer is on the cpu", "meta": "a buffer is on the cpu"},
        **EXACT,
    ),
    Row(
        "Tensor.to",
        call(T(3, 4), torch.complex128),
        call(T(3, 4), T(2, dtype=torch.complex64, grad=False), False, True),
        call(T(3, 4), copy=True),
        call(T(2, 3, 4, 5), memory_format=torch.channels_last),
        call(T(2, 3, 4, 5), memory_format=torch.contiguous_format),
        bad=[call(T(3), torch.float64, torch.float32), call(T(3), "no such device")],
        kernel=True,
    ),
    *(
        Row(f"Tensor.{name}", call(T(2, 3, 4, 5, low=0)), dtypes=REALS, grad=False)
        for name in CASTS
    ),
    Row("type_as", call(T(3, 4), T(2, dtype=torch.float64, grad=False)), dtypes=REALS),
    Row("cpu", call(T(3, 4)), dynamic=True, skip={"reference": "the result is on the cpu"}),
    Row("item", call(T()), call(T(1, 1)), bad=[call(T(2)), call(T(0))], dynamic=True, **EXACT),
    Row("tolist", call(T(3, 4)), dynamic=True, **EXACT),
    *(
        Row(name, call(T(2, 3)), bad=[call(None)], **EXACT)
        for name in ("numel", "is_floating_point", "is_complex")
    ),
    Row("is_nonzero", call(T(1)), call(Values([0])), bad=[call(T(2))], dynamic=True, **EXACT),
    Row("Tensor.detach_", call(T(3, 4)), **EXACT),
    Row(
        "resize_",
        call(T(3, 4), 2, 3),
        call(T(3, 4), (3, 4)),
        call(T(2, 3, 4, 5), (1, 3, 2, 2), memory_format=torch.channels_last),
        bad=[call(T(3), -1), call(T(3), 3, memory_format=torch.preserve_format)],
        **BLANK,
    ),
    Row("Tensor.resize_as_", call(T(3, 4), T(2, 2)), **BLANK),
    Row(
        "set_",
        call(T(3), T(2, 4)),
        call(T(3)),
        bad=[call(T(3), T(3, dtype=torch.int8))],
        **EXACT,
    ),
]
