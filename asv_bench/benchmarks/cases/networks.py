"""The networks of the whole-model cases. Each is a function of the library's `nn`."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from .steps import Library, Tensor

Module = Any


def module(nn: Library, forward: Callable[..., Tensor], **children: Module) -> Module:
    """A module with this `forward(self, ...)`. Its base class depends on the library."""
    result = type(forward.__name__, (nn.Module,), {"forward": forward})()
    for name, child in children.items():
        setattr(result, name, child)
    return result


def perceptron(nn: Library, activation: Callable[[], Module], *widths: int) -> Module:
    linears = [nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    hidden = [part for linear in linears[:-1] for part in (linear, activation())]
    return nn.Sequential(*hidden, linears[-1])


def cnn(nn: Library) -> Module:
    """For 32 x 32 colour images."""
    stages = [
        nn.Sequential(nn.Conv2d(before, after, size, padding=size // 2), nn.ReLU(), nn.MaxPool2d(2))
        for before, after, size in [(3, 24, 5), (24, 48, 3), (48, 96, 3)]
    ]
    head = perceptron(nn, nn.ReLU, 96 * 4 * 4, 200, 10)
    return nn.Sequential(*stages, nn.Flatten(), nn.Dropout(0.25), head)


def unit(nn: Library, before: int, after: int, size: int, *tail: Module, **options: int) -> Module:
    """A convolution, batch normalisation, and perhaps an activation."""
    convolution = nn.Conv2d(before, after, size, padding=size // 2, bias=False, **options)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), *tail)


def pooled_classes(nn: Library, width: int, *body: Module) -> Module:
    return nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 100))


def resnet18(nn: Library) -> Module:
    def block(self: Module, x: Tensor) -> Tensor:
        return (self.second(self.first(x)) + self.shortcut(x)).relu_()

    def make_block(before: int, after: int) -> Module:
        stride = after // before
        first = unit(nn, before, after, 3, nn.ReLU(inplace=True), stride=stride)
        shortcut = unit(nn, before, after, 1, stride=stride) if stride > 1 else nn.Identity()
        return module(nn, block, first=first, second=unit(nn, after, after, 3), shortcut=shortcut)

    stem = unit(nn, 3, 64, 7, nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1), stride=2)
    widths = [64, *(64 << stage // 2 for stage in range(8))]
    return pooled_classes(nn, 512, stem, *itertools.starmap(make_block, itertools.pairwise(widths)))


def mobilenet(nn: Library) -> Module:
    """The first MobileNet at half width: a depthwise and a pointwise convolution in turn."""
    layers = [unit(nn, 3, 16, 3, nn.ReLU6(), stride=2)]
    for before, after in itertools.pairwise([16, 32, 64, 64, 128, 128, *[256] * 6, 512, 512]):
        stride = 2 if 16 < before < after else 1
        layers.append(unit(nn, before, before, 3, nn.ReLU6(), stride=stride, groups=before))
        layers.append(unit(nn, before, after, 1, nn.ReLU6()))
    return pooled_classes(nn, 512, *layers)


def unet(lib: Library, classes: int) -> Module:
    nn = lib.nn

    def pair(before: int, after: int) -> Module:
        first = unit(nn, before, after, 3, nn.ReLU())
        return nn.Sequential(first, unit(nn, after, after, 3, nn.ReLU()))

    def level(self: Module, x: Tensor) -> Tensor:
        x = self.enter(x)
        return self.leave(lib.cat([x, self.below(x)], dim=1))

    body = pair(64, 128)
    for before, width in [(32, 64), (16, 32), (3, 16)]:
        below = nn.Sequential(nn.MaxPool2d(2), body, nn.ConvTranspose2d(2 * width, width, 2, 2))
        enter, leave = pair(before, width), pair(2 * width, width)
        body = module(nn, level, enter=enter, below=below, leave=leave)
    return nn.Sequential(body, nn.Conv2d(16, classes, 1))


def gpt(nn: Library, vocabulary: int, width: int, heads: int, depth: int) -> Module:
    """Given `caches`, a (keys, values) pair for each block, it decodes the last token in them."""

    def block(self: Module, x: Tensor, cache: Any) -> Tensor:
        projected = self.project(x).view(*x.shape[:2], 3, heads, width // heads)
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        if cache is not None:
            cache[0][:, :, -1:], cache[1][:, :, -1:] = key, value
            key, value = cache
        attend = nn.functional.scaled_dot_product_attention
        mixed = attend(query, key, value, is_causal=cache is None)
        x = x + self.merge(mixed.transpose(1, 2).flatten(2))
        return x + self.think(x)

    def model(self: Module, tokens: Tensor, caches: Any = None) -> Tensor:
        end = caches[0][0].size(2) if caches else tokens.size(1)
        x = self.tokens(tokens) + self.positions.weight[end - tokens.size(1) : end]
        for layer, cache in zip(self.blocks, caches or [None] * depth, strict=True):
            x = layer(x, cache)
        return self.head(x)

    def normalised(layer: Module) -> Module:
        return nn.Sequential(nn.LayerNorm(width), layer)

    blocks = [
        module(
            nn,
            block,
            project=normalised(nn.Linear(width, 3 * width)),
            merge=nn.Linear(width, width),
            think=normalised(perceptron(nn, nn.GELU, width, 4 * width, width)),
        )
        for _ in range(depth)
    ]
    return module(
        nn,
        model,
        tokens=nn.Embedding(vocabulary, width),
        positions=nn.Embedding(512, width),
        blocks=nn.ModuleList(blocks),
        head=normalised(nn.Linear(width, vocabulary, bias=False)),
    )


def language_rnn(nn: Library, kind: str, vocabulary: int) -> Module:
    def model(self: Module, tokens: Tensor) -> Tensor:
        return self.head(self.body(self.tokens(tokens))[0])

    tokens, head = nn.Embedding(vocabulary, 96), nn.Linear(192, vocabulary)
    body = getattr(nn, kind)(96, 192, num_layers=2, batch_first=True)
    return module(nn, model, tokens=tokens, body=body, head=head)
