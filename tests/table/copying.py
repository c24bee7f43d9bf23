import torch

from tests.harness import Row, T, call

ROWS = [
    Row("Tensor.module_load", call(T(3), T(3)), call(T(3), T(2), assign=True), grad=False),
    Row(
        "clone",
        call(T(3, 4)),
        call(T(2, 3, 4, 5)),
        call(T(2, 3, 4, 5), memory_format=torch.preserve_format),
        call(T(2, 3, 4, 5), memory_format=torch.contiguous_format),
        call(T(2, 3, 4, 5), memory_format=torch.channels_last),
        call(T(2, 3, 2, 4, 5), memory_format=torch.channels_last_3d),
        bad=[
            call(T(3, 4), memory_format=torch.channels_last),
            call(T(3, 4), memory_format="contiguous"),
            call([1.0, 2.0]),
        ],
        tolerance=0,
    ),
    Row(
        "contiguous",
        call(T(3, 4)),
        call(T(2, 3, 4, 5)),
        call(T(2, 3, 4, 5), memory_format=torch.channels_last),
        call(T(2, 1, 4, 5), memory_format=torch.channels_last),
        bad=[
            call(T(3, 4), memory_format=torch.channels_last),
            call(T(3, 4, layout="permuted"), memory_format=torch.preserve_format),
            call(T(3, 4), torch.contiguous_format),
        ],
        tolerance=0,
    ),
    Row("detach", call(T(3, 4)), call(T(2, 3, 4, 5)), bad=[call(1.0)], tolerance=0),
    Row(
        "copy_",
        call(T(3, 4), T(3, 4)),
        call(T(2, 3, 4, 5), T(3, 1, 5)),
        call(T(3, 4), T(4, dtype=torch.int32)),
        call(T(3, 4), T(3, 4, low=0, dtype=torch.float64), non_blocking=True),
        call(T(3, 4), 2),
        bad=[
            call(T(3, 4), T(3)),
            call(T(4), T(2, 4)),
            call(T(3, 4, layout="expanded"), T(3, 4)),
            call(T(3), [1.0, 2.0, 3.0]),
        ],
    ),
]
