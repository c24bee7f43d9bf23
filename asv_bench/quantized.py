"""Quantized layers and models beside their float32 forms, here and in PyTorch.

python asv_bench/quantized.py [--cpu-time] [WORD]
"""

import argparse
import copy
import importlib
import time
import warnings
from collections.abc import Callable
from typing import Any

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("word", nargs="?", default="", help="only the cases with this in their name")
parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
options = parser.parse_args()
clock = time.process_time if options.cpu_time else time.perf_counter
warnings.simplefilter("ignore")


def unit(nn: Any, *settings: Any, relu: bool = True) -> Any:
    conv = nn.Conv2d(*settings)
    return nn.intrinsic.ConvReLU2d(conv, nn.ReLU()) if relu else conv


def residual(nn: Any, body: Any, shortcut: Any, method: str) -> Any:
    class Residual(nn.Module):
        def forward(self, x: Any) -> Any:
            return getattr(self.join, method)(self.body(x), self.shortcut(x))

    block = Residual()
    block.body, block.shortcut, block.join = body, shortcut, nn.quantized.FloatFunctional()
    return block


def classifier(nn: Any, layers: list[Any], width: int) -> Any:
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000))


def resnet18(nn: Any) -> Any:
    layers, width = [unit(nn, 3, 64, 7, 2, 3), nn.MaxPool2d(3, 2, 1)], 64
    for out in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = out // width
        body = [unit(nn, width, out, 3, stride, 1), unit(nn, out, out, 3, 1, 1, relu=False)]
        shortcut = nn.Identity() if stride == 1 else unit(nn, width, out, 1, 2, relu=False)
        layers.append(residual(nn, nn.Sequential(*body), shortcut, "add_relu"))
        width = out
    return classifier(nn, layers, width)


def mobilenet_v2(nn: Any) -> Any:
    layers = [unit(nn, 3, 32, 3, 2, 1), unit(nn, 32, 32, 3, 1, 1, 1, 32)]
    layers, width = [*layers, unit(nn, 32, 16, 1, relu=False)], 16
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for out, count, first_stride in stages:
        for stride in [first_stride] + [1] * (count - 1):
            wide = 6 * width
            body = nn.Sequential(
                unit(nn, width, wide, 1),
                unit(nn, wide, wide, 3, stride, 1, 1, wide),
                unit(nn, wide, out, 1, relu=False),
            )
            layers.append(residual(nn, body, nn.Identity(), "add") if out == width else body)
            width = out
    return classifier(nn, [*layers, unit(nn, width, 1280, 1)], 1280)


# The name, which starts with the kind of quantization; the model; and the shape of its input.
CASES: list[tuple[str, Callable[[Any], Any], tuple[int, ...]]] = [
    ("dynamic Linear 768x3072, 128 rows", lambda nn: nn.Linear(768, 3072), (128, 768)),
    ("dynamic Linear 768x3072, 1 row", lambda nn: nn.Linear(768, 3072), (1, 768)),
    ("dynamic Linear 64x64, 1 row", lambda nn: nn.Linear(64, 64), (1, 64)),
    ("dynamic LSTM 512, batch 1", lambda nn: nn.LSTM(512, 512, 2), (25, 1, 512)),
    ("dynamic LSTM 256, batch 32", lambda nn: nn.LSTM(256, 256, 2), (25, 32, 256)),
    ("dynamic GRU 64, batch 1", lambda nn: nn.GRU(64, 64), (25, 1, 64)),
    ("static Linear 1024x1024, 64 rows", lambda nn: nn.Linear(1024, 1024), (64, 1024)),
    ("static Conv2d 128, 3x3", lambda nn: unit(nn, 128, 128, 3, 1, 1), (4, 128, 28, 28)),
    ("static Conv2d 96, depthwise", lambda nn: unit(nn, 96, 96, 3, 1, 1, 1, 96), (4, 96, 56, 56)),
    ("static ResNet-18, 1 image", resnet18, (1, 3, 224, 224)),
    ("static MobileNetV2, 1 image", mobilenet_v2, (1, 3, 224, 224)),
]


def best_time(model: Any, input: Any) -> float:
    model(input)
    times: list[float] = []
    deadline = clock() + 0.15
    while len(times) < 3 or clock() < deadline:
        start = clock()
        model(input)
        times.append(clock() - start)
    return min(times) * 1e3


def measure(lib: Any, name: str, build: Any, shape: tuple[int, ...]) -> tuple[float, float]:
    """Milliseconds in float32 and in int8. A static model's input is quantized beforehand."""
    tools, input = lib.ao.quantization, lib.randn(shape)
    model = lib.nn.Sequential(build(lib.nn)).eval()
    if name.startswith("dynamic"):
        return best_time(model, input), best_time(tools.quantize_dynamic(model), input)
    small = lib.nn.Sequential(tools.QuantStub(), copy.deepcopy(model))
    small.qconfig = tools.default_per_channel_qconfig
    small = tools.quantize(small, lib.nn.Module.__call__, [input], inplace=True)
    codes = small[0](input)
    if len(shape) == 4 and shape[1] > 3:  # as the layer before would leave them
        codes = codes.contiguous(memory_format=lib.channels_last)
    return best_time(model, input), best_time(small[1], codes)


libraries = [importlib.import_module(name) for name in ("tinytensor", "torch")]
print(f"{'ms':36}{'float32':>9}{'int8':>9}{'ratio':>7}  PyTorch:{'float32':>9}{'int8':>9}")
for case in (case for case in CASES if options.word in case[0]):
    found: list[float] = []
    for library in libraries:
        with library.no_grad():
            found += measure(library, *case)
    ratio = found[0] / found[1]
    print(f"{case[0]:36}{found[0]:9.3f}{found[1]:9.3f}{ratio:7.2f}{found[2]:19.3f}{found[3]:9.3f}")
