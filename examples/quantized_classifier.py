"""Train a small CNN to read noisy seven-segment digits, and make it an integer model three ways.

    python examples/quantized_classifier.py

Calibration alone is enough for 8 bits. With 3-bit weights it loses accuracy, which a little
training with fake quantization wins back. The images are drawn here.
"""

from __future__ import annotations

import argparse
import copy
import io
import time

import tinytensor as torch
from tinytensor import Tensor, nn
from tinytensor.ao import quantization
from tinytensor.nn import functional as F

SIZE, BATCH = 20, 64
# Each segment's top, bottom, left and right; and for each digit, the segments that are lit.
SEGMENTS = [(3, 5, 6, 14), (3, 10, 12, 14), (10, 17, 12, 14), (15, 17, 6, 14)]
SEGMENTS += [(10, 17, 6, 8), (3, 10, 6, 8), (9, 11, 6, 14)]
DIGITS = ["012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356"]


def draw(count: int) -> tuple[Tensor, Tensor]:
    """Digits that are shifted, sheared and noisy, and their labels."""
    shapes = torch.zeros(10, 1, SIZE, SIZE)
    for shape, lit in zip(shapes, DIGITS, strict=True):
        for top, bottom, left, right in (SEGMENTS[int(segment)] for segment in lit):
            shape[:, top:bottom, left:right] = 1
    labels, warps = torch.randint(10, (count,)), torch.eye(2, 3) + 0.1 * torch.randn(count, 2, 3)
    grid = F.affine_grid(warps, [count, 1, SIZE, SIZE], align_corners=False)
    images = F.grid_sample(shapes[labels], grid, align_corners=False)
    return images + 0.4 * torch.randn_like(images), labels


def unit(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class Reader(nn.Module):
    """The stubs mark where integers begin and end, and the sum is a module, to be observed."""

    def __init__(self) -> None:
        super().__init__()
        self.quant, self.dequant = quantization.QuantStub(), quantization.DeQuantStub()
        self.first, self.second, self.third = unit(1, 16, 2), unit(16, 48, 2), unit(48, 48)
        self.skip, self.scores = nn.quantized.FloatFunctional(), nn.Linear(48 * 25, 10)

    def forward(self, images: Tensor) -> Tensor:
        features = self.second(self.first(self.quant(images)))
        features = self.skip.add(features, self.third(features))
        return self.dequant(self.scores(features.flatten(1)))


UNITS = [[f"{name}.{place}" for place in range(3)] for name in ("first", "second", "third")]


def train(model: nn.Module, steps: int, rate: float) -> nn.Module:
    optimizer = torch.optim.Adam(model.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        images, labels = draw(BATCH)
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()
        schedule.step()
    return model.eval()


def calibrated(model: nn.Module, qconfig: quantization.QConfig) -> nn.Module:
    model = quantization.fuse_modules(model, UNITS)
    model.qconfig = qconfig
    quantization.prepare(model, inplace=True)(draw(4 * BATCH)[0])
    return quantization.convert(model)


def retrained(model: nn.Module, qconfig: quantization.QConfig, steps: int) -> nn.Module:
    model = quantization.fuse_modules_qat(copy.deepcopy(model).train(), UNITS)
    model.qconfig = qconfig
    return quantization.convert(train(quantization.prepare_qat(model), steps, 1e-3))


@torch.no_grad()
def report(name: str, model: nn.Module, images: Tensor, labels: Tensor) -> tuple[float, int]:
    accuracy = (model(images).argmax(1) == labels).float().mean().item()
    start = time.perf_counter()
    model(images)
    seconds = time.perf_counter() - start
    torch.save(model.state_dict(), file := io.BytesIO())
    print(
        f"{name:26}{accuracy:7.1%}{file.tell() / 1e3:6.0f} kB{len(images) / seconds:9.0f} images/s"
    )
    return accuracy, file.tell()


def main(words: list[str] | None = None) -> list[tuple[float, int]]:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=300, help="batches to train on")
    steps = parser.parse_args(words).steps

    torch.manual_seed(0)
    model, test = train(Reader(), steps, 3e-3), draw(1000)
    usual, narrow = quantization.get_default_qconfig(), {"quant_min": -4, "quant_max": 3}
    observing = quantization.default_weight_observer.with_args(**narrow)
    rounding = quantization.default_weight_fake_quant.with_args(**narrow)
    training = quantization.default_qat_qconfig._replace(weight=rounding)
    models = {
        "float32": model,
        "8 bits, calibrated": calibrated(model, usual),
        "3-bit weights, calibrated": calibrated(model, usual._replace(weight=observing)),
        "3-bit weights, retrained": retrained(model, training, steps // 2),
    }
    return [report(name, each, *test) for name, each in models.items()]


if __name__ == "__main__":
    main()
