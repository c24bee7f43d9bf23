"""Lesson 7: convolution and attention."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import tinytensor as tt
from tinytensor import Tensor, nn
from tinytensor.course._checks import (
    Rules,
    Spy,
    call,
    close,
    expect,
    pair,
    same,
    same_gradients,
    shares_memory,
    train,
)
from tinytensor.devices import get_backend
from tinytensor.nn import functional as F

_READY_MADE = "unfold conv1d conv2d conv3d convolution scaled_dot_product_attention"


def _install(name: str, kernel: Any) -> Spy:
    cpu, spy = get_backend("cpu"), Spy(kernel)
    vars(cpu)["kernels"] = {**cpu.kernels, name: spy}
    return spy


def check_patches(work: ModuleType) -> None:
    images = tt.randn(2, 3, 7, 9)
    for input, kernel, stride, hint in [
        (images, (3, 3), (1, 1), "A step in i and a step in y both go down one row."),
        (
            images,
            (2, 3),
            (2, 4),
            "The stride multiplies the steps in y and x, not those in i and j.",
        ),
        (images.transpose(1, 3)[:, 1:], (2, 2), (1, 1), "Start from `images.stride()`."),
    ]:
        with Rules(without=_READY_MADE):
            found = call(work.patches, input, kernel, stride)
        wanted = input.unfold(2, kernel[0], stride[0]).unfold(3, kernel[1], stride[1])
        close(found, wanted.permute(0, 1, 4, 5, 2, 3), hint)
        expect(shares_memory(found, input), "the values are right, but they are a copy")


def check_conv2d(work: ModuleType) -> None:
    for kernel, has_bias, stride, pad, hint in [
        ((3, 3), False, (1, 1), (0, 0), "Flatten (channel, i, j) in the same order on both sides."),
        ((3, 3), True, (1, 1), (0, 0), "The bias goes with the filters, which are dimension 1."),
        ((2, 3), True, (2, 1), (0, 2), "`F.pad` takes (left, right, top, bottom)."),
    ]:
        images = tt.randn(2, 3, 6, 6, requires_grad=True)
        weight = tt.randn(4, 3, *kernel, requires_grad=True)
        bias = tt.randn(4) if has_bias else None
        with Rules(without=_READY_MADE):
            found = call(work.conv2d, images, weight, bias, stride, pad)
        wanted = F.conv2d(images, weight, bias, stride, pad)
        close(found, wanted, hint)
        same_gradients(found, wanted, images=images, weight=weight)


def check_training(work: ModuleType) -> str:
    def convolution(input: Tensor, weight: Tensor, bias: Tensor | None, window: Any) -> Tensor:
        with Rules(without=_READY_MADE):
            return work.conv2d(input, weight, bias, window.stride, window.padding).contiguous()

    images, upright = 0.2 * tt.randn(32, 1, 8, 8), tt.arange(32) % 2
    for image, turned in zip(images, upright, strict=True):  # one bar in each, lying or upright
        (image.mT if turned else image)[0, int(tt.randint(8, ()))] += 1
    model = nn.Sequential(
        nn.Conv2d(1, 6, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(6, 2, 3, stride=2, padding=1),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
    )
    wanted, kernel = model(images), _install("convolution", convolution)
    close(model(images), wanted, "Does 7.2 pass?", what="the network's output with your kernel")
    outcome = train(model, (images, upright), 40)
    same(kernel.calls, 2 * 41, what="the number of calls of your conv2d")
    return f"with your kernel behind nn.Conv2d, {outcome}"


def _attends(function: Any, rules: Rules, cases: list[Any], *more: Any) -> None:
    for (*batch, queries, keys), causal, scale, hint in cases:
        query, key = tt.randn(*batch, queries, 4), tt.randn(*batch, keys, 4)
        value = tt.randn(*batch, keys, 3)
        with rules:
            found = call(function, query, key, value, causal, scale, *more)
        wanted = F.scaled_dot_product_attention(query, key, value, is_causal=causal, scale=scale)
        close(found, wanted, hint, within=1e-3)


def check_attention(work: ModuleType) -> None:
    cases = [
        ((5, 5), False, 1.0, "The weights of one query, along the last dimension, sum to 1."),
        ((2, 3, 5, 7), False, 0.3, "Scale the scores before the softmax."),
        ((2, 6, 6), True, 0.5, "Before the softmax, set the scores of keys after i to -inf."),
        ((4, 7), True, 0.5, "There may be more keys than queries."),
    ]
    _attends(work.attention, Rules(without=_READY_MADE), cases)


def check_tiled_attention(work: ModuleType) -> None:
    cases = [
        ((5, 8), False, 0.5, "This is one block. Divide by the sum of the weights at the end."),
        ((5, 16), False, 0.5, "When the highest score rises, rescale the total and the output."),
        ((2, 5, 21), False, 0.5, "The last block is short."),
        ((20, 20), True, 0.5, "Key j of a block is key `start + j`. A block may be all hidden."),
        ((9, 40), False, 60.0, "These scores are huge. Subtract the highest of all blocks so far."),
        ((64, 200), True, 0.5, ""),
    ]
    _attends(work.tiled_attention, Rules(_READY_MADE, most_elements=64 * 8 * 2), cases, 8)


class _Recall(nn.Module):
    """Names the first token of a sequence from its last position, which takes attention."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(4, 16), nn.Parameter(tt.randn(10, 16))
        self.project, self.head = nn.Linear(16, 48), nn.Linear(16, 4)

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.tokens(tokens) + self.places
        query, key, value = self.project(hidden).unflatten(2, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.head(hidden[:, -1] + mixed[:, :, -1].flatten(1))


def check_attention_kernel(work: ModuleType) -> str:
    tiled = vars(work)["tiled_attention"] = Spy(work.tiled_attention)
    query, key, value, mask = tt.randn(4, 1, 2, 6, 6)
    found = call(work.attention_kernel, query, key, value, mask, False, 0.5)
    expect(found is NotImplemented, "should decline a call with a mask: return NotImplemented")
    output, notes = pair(
        call(work.attention_kernel, query, key, value, None, True, 0.5), "(output, None)"
    )
    close(output, F.scaled_dot_product_attention(query, key, value, is_causal=True, scale=0.5))
    same(notes, None, what="the second result")
    tokens, kernel = tt.randint(4, (64, 10)), _install("attention", work.attention_kernel)
    outcome = train(_Recall(), (tokens, tokens[:, 0]), 40)
    expect(
        tiled.calls >= kernel.calls == 40,
        f"in 40 steps your kernel took {kernel.calls} calls, and tiled_attention {tiled.calls}",
    )
    return f"with your kernel in an attention model, {outcome}"
