"""Cases for the tensor operators: from one tiny call to large matrix products."""

from __future__ import annotations

from .steps import (
    Case,
    Library,
    Step,
    Tensor,
    coin_flips,
    functional,
    integers,
    positive,
    run,
    typed,
    with_gradients,
)

TINY, CACHED, TABLE, IMAGES = (3, 5), (200, 190), (1500, 900), (24, 48, 36, 36)


def euler_steps(lib: Library, position: Tensor, rate: Tensor) -> Tensor:
    for _ in range(40):
        position = position - 0.05 * rate * position.sin()
    return position


def small_module(lib: Library) -> Step:
    nn, input = lib.nn, lib.randn(2, 6)
    model = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 3))
    return lambda: model(input)


def product(rows: int, depth: int, columns: int, dtype: str = "float32") -> Case:
    return run(lambda lib, a, b: a @ b, typed(dtype, rows, depth), typed(dtype, depth, columns))


FAMILIES: dict[str, dict[str, Case]] = {
    "overhead": {
        "subtract": run(lambda lib, a, b: a - b, TINY, TINY),
        "divide_by_number": run(lambda lib, a: a / 3, TINY),
        "in_place": run(lambda lib, a, b: a.add_(b, alpha=0.5), TINY, TINY),
        "mean": run(lambda lib, a: a.mean(), TINY),
        "reshape": run(lambda lib, a: a.reshape(5, 3).transpose(0, 1), TINY),
        "index": run(lambda lib, a: a[-1, None, :3], TINY),
        "zeros": run(lambda lib: lib.zeros(4, 4)),
        "from_list": run(lambda lib: lib.tensor([[1.0, 2.0], [3.0, 4.0]])),
        "matmul": product(3, 5, 4),
        "module": small_module,
        "tape": with_gradients(euler_steps, TINY, TINY),
    },
    "elementwise": {
        "multiply": run(lambda lib, a, b: a * b, TABLE, TABLE),
        "multiply_cached": run(lambda lib, a, b: a * b, CACHED, CACHED),
        "multiply_float64": run(lambda lib, a: a * a, typed("float64", *TABLE)),
        "multiply_bfloat16": run(lambda lib, a: a * a, typed("bfloat16", *TABLE)),
        "per_channel": run(lambda lib, a, b: a - b, IMAGES, (48, 1, 1)),
        "outer": run(lambda lib, a, b: a + b, (1500, 1), (900,)),
        "transposed": run(lambda lib, a, b: a * b.t(), TABLE, TABLE[::-1]),
        "compare": run(lambda lib, a, b: a < b, TABLE, TABLE),
        "masked_fill": run(lambda lib, a, mask: a.masked_fill(mask, 0), TABLE, coin_flips(*TABLE)),
        "exp": run(lambda lib, a: a.exp(), TABLE),
        "log": run(lambda lib, a: a.log(), positive(*TABLE)),
        "sin": run(lambda lib, a: a.sin(), TABLE),
        "sigmoid": run(lambda lib, a: a.sigmoid(), TABLE),
        "relu_grad": with_gradients(functional("relu"), IMAGES),
        "gelu_grad": with_gradients(functional("gelu"), TABLE),
        "silu_grad": with_gradients(functional("silu"), TABLE),
    },
    "copies": {
        "clone": run(lambda lib, a: a.clone(), TABLE),
        "fill": run(lambda lib, a: a.fill_(2), TABLE),
        "transpose": run(lambda lib, a: a.t().contiguous(), TABLE),
        "channels_last": run(lambda lib, a: a.to(memory_format=lib.channels_last), IMAGES),
        "merge_heads": run(lambda lib, a: a.transpose(1, 2).flatten(2), (10, 6, 200, 48)),
        "to_float16": run(lambda lib, a: a.half(), TABLE),
        "from_uint8": run(lambda lib, a: a.float(), lambda lib: lib.randint(256, IMAGES).byte()),
        "cat": run(lambda lib, *parts: lib.cat(parts, 1), IMAGES, IMAGES),
        "stack": run(lambda lib, *rows: lib.stack(rows), *[(3, 28, 28)] * 96),
        "pad": run(functional("pad", (2, 2, 2, 2)), IMAGES),
    },
    "reductions": {
        "sum": run(lambda lib, a: a.sum(), TABLE),
        "sum_inner": run(lambda lib, a: a.sum(-1), TABLE),
        "sum_outer": run(lambda lib, a: a.sum(0), TABLE),
        "sum_short_rows": run(lambda lib, a: a.sum(-1), (150_000, 6)),
        "mean_pixels": run(lambda lib, a: a.mean((2, 3)), IMAGES),
        "max_with_indices": run(lambda lib, a: a.max(1), TABLE),
        "argmin_outer": run(lambda lib, a: a.argmin(0), TABLE),
        "std": run(lambda lib, a: a.std(-1), TABLE),
        "norm": run(lambda lib, a: a.norm(), TABLE),
        "logsumexp": run(lambda lib, a: a.logsumexp(-1), TABLE),
    },
    "scans_and_sorting": {
        "cumsum_inner": run(lambda lib, a: a.cumsum(-1), TABLE),
        "cumsum_outer": run(lambda lib, a: a.cumsum(0), TABLE),
        # Uniform numbers are equal to the last bit in both libraries, so the indices are too.
        "sort_rows": run(lambda lib, a: a.sort(stable=True), positive(400, 500)),
        "sort_long": run(lambda lib, a: a.sort(stable=True), positive(300_000)),
        "topk_logits": run(lambda lib, a: a.topk(40).values, (16, 30_000)),
    },
    "indexing": {
        "rows": run(lambda lib, a, rows: a[rows], TABLE, integers(1500, 2000)),
        "points": run(lambda lib, a, i, j: a[i, j], TABLE, *[integers(900, 200_000)] * 2),
        "mask": run(lambda lib, a, mask: a[mask], TABLE, coin_flips(*TABLE)),
        "gather": run(lambda lib, a, at: a.gather(1, at), TABLE, integers(900, 1500, 300)),
        "scatter_add": run(
            lambda lib, a, at, b: a.scatter_add(1, at, b), TABLE, integers(900, *TABLE), TABLE
        ),
        "index_add": run(
            lambda lib, a, at, b: a.index_add(0, at, b),
            *((3000, 48), integers(3000, 20_000), (20_000, 48)),
        ),
        "embedding_grad": with_gradients(
            functional("embedding"), integers(5000, 24, 100), (5000, 192)
        ),
    },
    "random": {
        "rand": run(lambda lib: lib.rand(TABLE)),
        "randn": run(lambda lib: lib.randn(TABLE)),
        "randint": run(lambda lib: lib.randint(1000, TABLE)),
        "randperm": run(lambda lib: lib.randperm(200_000)),
        "multinomial": run(lambda lib, a: a.multinomial(1), positive(16, 5000)),
        "dropout_grad": with_gradients(functional("dropout", 0.2), TABLE),
    },
    "matmul": {
        "square_96": product(96, 96, 96),
        "square_400": product(400, 400, 400),
        "square_1500": product(1500, 1500, 1500),
        "ragged": product(431, 953, 277),
        "tall": product(20_000, 40, 24),
        "deep": product(48, 12_000, 56),
        "float64": product(600, 600, 600, "float64"),
        "gram": run(lambda lib, a: a.t() @ a, (2500, 320)),
        "batched": run(lambda lib, a, b: a @ b, (150, 40, 48), (150, 48, 40)),
        "linear_1_row": run(functional("linear"), (1, 1024), (2560, 1024), (2560,)),
        "linear_5_rows": run(functional("linear"), (5, 1024), (2560, 1024), (2560,)),
        "linear_grad": with_gradients(functional("linear"), (10, 90, 320), (960, 320), (960,)),
    },
}
