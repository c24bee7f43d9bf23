"""The plain average of a bucket, and the same in half as many bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor.distributed._buckets import GradBucket
from tinytensor.distributed._collectives import all_reduce
from tinytensor.distributed._groups import ProcessGroup, get_world_size

__all__ = [
    "allreduce_hook", "bf16_compress_hook", "bf16_compress_wrapper", "fp16_compress_hook",
    "fp16_compress_wrapper",
]  # fmt: skip

_Hook = Callable[[Any, GradBucket], Any]


def allreduce_hook(process_group: ProcessGroup | None, bucket: GradBucket) -> Any:
    """Average the bucket over the group, as happens with no hook."""
    shares = bucket.buffer().div_(get_world_size(process_group))
    work = all_reduce(shares, group=process_group, async_op=True)
    return work.get_future().then(lambda done: done.value()[0])


def _compressed(hook: _Hook, dtype: tinytensor.dtype) -> _Hook:
    def wrapper(state: Any, bucket: GradBucket) -> Any:
        full = bucket.buffer()
        bucket.set_buffer(full.to(dtype))
        return hook(state, bucket).then(lambda done: full.copy_(done.value()))

    return wrapper


def fp16_compress_wrapper(hook: _Hook) -> _Hook:
    """`hook`, on a float16 copy of each bucket."""
    return _compressed(hook, tinytensor.float16)


def bf16_compress_wrapper(hook: _Hook) -> _Hook:
    """`hook`, on a bfloat16 copy of each bucket."""
    return _compressed(hook, tinytensor.bfloat16)


def fp16_compress_hook(process_group: ProcessGroup | None, bucket: GradBucket) -> Any:
    """Average the bucket in float16."""
    return fp16_compress_wrapper(allreduce_hook)(process_group, bucket)


def bf16_compress_hook(process_group: ProcessGroup | None, bucket: GradBucket) -> Any:
    """Average the bucket in bfloat16."""
    return bf16_compress_wrapper(allreduce_hook)(process_group, bucket)
