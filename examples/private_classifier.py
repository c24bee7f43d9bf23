"""Trains a digit classifier with differential privacy: DP-SGD on per-sample gradients.

    python examples/private_classifier.py

Each step clips the gradient of every image to one length and adds noise to their sum, so that no
single image can move the model much. `vmap(grad(...))` finds all those gradients in one pass. The
images are noisy seven-segment digits, drawn here.
"""

from __future__ import annotations

import argparse
import math

import tinytensor as torch
from tinytensor import Tensor, nn
from tinytensor.func import functional_call, grad, vmap
from tinytensor.nn import functional as F

SIDE, IMAGES, BATCH = 16, 10_000, 250
CLIP, NOISE, DELTA = 1.0, 1.1, 1e-5

# Each segment's top, bottom, left and right in a glyph of 9 x 6, and the segments of each digit.
SEGMENTS = {
    "a": (0, 1, 0, 6),
    "b": (0, 5, 5, 6),
    "c": (4, 9, 5, 6),
    "d": (8, 9, 0, 6),
    "e": (4, 9, 0, 1),
    "f": (0, 5, 0, 1),
    "g": (4, 5, 0, 6),
}
DIGITS = ("abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg")


def draw_digits(count: int) -> tuple[Tensor, Tensor]:
    glyphs = torch.zeros(10, SIDE, SIDE)
    for glyph, segments in zip(glyphs, DIGITS, strict=True):
        for top, bottom, left, right in map(SEGMENTS.__getitem__, segments):
            glyph[top:bottom, left:right] = 1

    def draw(label: Tensor, corner: Tensor) -> Tensor:
        rows, columns = (torch.arange(SIDE) - corner.unsqueeze(1)) % SIDE
        return glyphs[label, rows.unsqueeze(1), columns] + 0.2 * torch.randn(1, SIDE, SIDE)

    labels, corners = torch.randint(10, (count,)), torch.randint(2, 6, (count, 2))
    return vmap(draw, randomness="different")(labels, corners), labels


def epsilon(steps: int) -> float:
    """The privacy spent, by the Renyi divergence of sampled Gaussian noise at whole orders."""
    rate = BATCH / IMAGES

    def bound(order: int) -> float:
        moment = sum(
            math.comb(order, k)
            * rate**k
            * (1 - rate) ** (order - k)
            * math.exp(k * (k - 1) / (2 * NOISE**2))
            for k in range(order + 1)
        )
        return (steps * math.log(moment) - math.log(DELTA)) / (order - 1)

    return min(map(bound, range(2, 33)))


def main(words: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=200, help="batches to train on")
    steps = parser.parse_args(words).steps

    torch.manual_seed(0)
    images, labels = draw_digits(IMAGES)
    model = nn.Sequential(
        *(nn.Conv2d(1, 8, 5), nn.Tanh(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3), nn.GroupNorm(4, 16), nn.Tanh()),
        *(nn.Flatten(), nn.Linear(256, 10)),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.8)
    parameters = dict(model.named_parameters())

    def loss(parameters: dict[str, Tensor], image: Tensor, label: Tensor) -> Tensor:
        return F.cross_entropy(functional_call(model, parameters, image[None]), label[None])

    def clipped_gradient(image: Tensor, label: Tensor) -> list[Tensor]:
        parts = grad(loss)(parameters, image, label).values()
        length = torch.stack([part.norm() for part in parts]).norm()
        return [part * (CLIP / length.clamp(min=CLIP)) for part in parts]

    for _ in range(steps):
        chosen = torch.rand(IMAGES) < BATCH / IMAGES  # the privacy bound assumes such a draw
        with torch.no_grad():
            gradients = vmap(clipped_gradient)(images[chosen], labels[chosen])
        for parameter, each in zip(parameters.values(), gradients, strict=True):
            parameter.grad = (each.sum(0) + NOISE * CLIP * torch.randn_like(parameter)) / BATCH
        optimizer.step()

    images, labels = draw_digits(2000)
    with torch.no_grad():
        accuracy = (model(images).argmax(1) == labels).float().mean().item()
    print(f"accuracy on new images: {accuracy:.1%}")
    print(f"privacy: epsilon {epsilon(steps):.2f} at delta {DELTA}")
    return accuracy


if __name__ == "__main__":
    main()
