"""Train a small convolutional network on MNIST, Fashion-MNIST or any other images in IDX files.

    python examples/image_classifier.py FOLDER

FOLDER holds train-images-idx3-ubyte, train-labels-idx1-ubyte and two t10k files, gzipped or not.
Debian's package dataset-fashion-mnist installs such a folder, /usr/share/datasets/fashion-mnist.
Fashion-MNIST is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research.
"""

from __future__ import annotations

import argparse
import gzip
import math
import re
import struct
import sys
import time
import zlib
from pathlib import Path

import numpy

import tinytensor as torch
from tinytensor import Tensor, nn
from tinytensor.nn import functional as F
from tinytensor.utils.data import DataLoader, TensorDataset

BATCH, PEAK_RATE = 64, 4e-3


class BadData(Exception):
    """The message names the file and what is wrong with it."""


def find(folder: Path, part: str, kind: str) -> Path:
    """The one file for a part, under any of the spellings that these data sets come in."""
    if not folder.is_dir():
        raise BadData(f"{folder} is not a folder")
    stem = "train" if part == "train" else "(t10k|test)"
    pattern = re.compile(rf"([^.].*-)?{stem}-{kind}[-.]idx\d-ubyte(\.gz)?", re.IGNORECASE)
    paths = sorted(p for p in folder.iterdir() if pattern.fullmatch(p.name) and p.is_file())
    if not paths:
        usual = f"{part}-{kind}-idx{3 if kind == 'images' else 1}-ubyte"
        raise BadData(f"{folder} has no {usual} or {usual}.gz")
    if len({path.name.lower().split("idx")[0][:-1] for path in paths}) > 1:
        raise BadData(f"{folder} holds several data sets: {', '.join(p.name for p in paths)}")
    return paths[0]


def read_idx(path: Path, rank: int) -> Tensor:
    """An IDX file is two zero bytes, a type, a rank, a 32-bit size per dimension, and the data."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):  # by content, since browsers unzip without renaming
        try:
            data = gzip.decompress(data)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BadData(f"{path} is a truncated or damaged gzip file: {error}") from None
    start = 4 + 4 * rank
    if not bytes([0, 0, 8, rank]).startswith(data[:4]):
        raise BadData(f"{path} is not an IDX file of unsigned bytes in {rank} dimension(s)")
    if len(data) < start:
        raise BadData(f"{path} is truncated: it ends inside its header")
    shape = struct.unpack(f">{rank}I", data[4:start])
    found, expected = len(data) - start, math.prod(shape)
    if found != expected:
        fault = "is truncated" if found < expected else "is too long"
        raise BadData(f"{path} {fault}: shape {shape} takes {expected} bytes, and it has {found}")
    if not expected:
        raise BadData(f"{path} is empty: its shape is {shape}")
    return torch.from_numpy(numpy.frombuffer(data, numpy.uint8, offset=start).reshape(shape).copy())


def load(folder: Path) -> list[TensorDataset]:
    """The training set and the test set. The images stay bytes until a batch needs them."""
    datasets, sizes = [], []
    for part in ("train", "t10k"):
        images = read_idx(find(folder, part, "images"), rank=3)
        labels = read_idx(find(folder, part, "labels"), rank=1)
        if len(images) != len(labels):
            raise BadData(f"{folder} has {len(images)} {part} images and {len(labels)} labels")
        datasets.append(TensorDataset(images.unsqueeze(1), labels.long()))
        sizes.append(tuple(images.shape[1:]))
    if sizes[0] != sizes[1] or min(sizes[0]) < 4:
        raise BadData(f"the images must have one size, 4 x 4 or more, but {folder} has {sizes}")
    return datasets


def make_model(height: int, width: int, classes: int) -> nn.Module:
    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.MaxPool2d(2), nn.ReLU()]

    return nn.Sequential(
        *stage(1, 16),
        *stage(16, 32),
        nn.Flatten(),
        nn.Linear(32 * (height // 4) * (width // 4), 128),
        nn.ReLU(),
        nn.Linear(128, classes),
    )


@torch.no_grad()
def accuracy(model: nn.Module, dataset: TensorDataset) -> float:
    model.eval()
    batches = DataLoader(dataset, batch_size=250)
    right = sum(
        (model(images / 255).argmax(1) == labels).sum().item() for images, labels in batches
    )
    return right / len(dataset)


def train(training: TensorDataset, test: TensorDataset, epochs: int) -> None:
    torch.manual_seed(0)
    classes = 1 + max(int(dataset.tensors[1].max()) for dataset in (training, test))
    _, height, width = training[0][0].shape
    model = make_model(height, width, classes)
    batches = DataLoader(training, batch_size=BATCH, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=PEAK_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs * len(batches))
    print(f"{len(training):,} images of {height} x {width} in {classes} classes", flush=True)

    began = time.perf_counter()
    for epoch in range(1, epochs + 1):
        model.train()
        for step, (images, labels) in enumerate(batches, 1):
            loss = F.cross_entropy(model(images / 255), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            if step % 200 == 0 or step == len(batches):
                progress = f"epoch {epoch}  step {step:4}/{len(batches)}  loss {loss.item():.3f}"
                print(f"{progress}  {time.perf_counter() - began:5.1f} s", flush=True)
        print(f"test accuracy: {accuracy(model, test):.2%}", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where the four IDX files are")
    parser.add_argument("--epochs", type=int, default=2, help="passes over the data (default: 2)")
    options = parser.parse_args(arguments)
    if options.epochs < 1:
        parser.error(f"--epochs must be 1 or more, got {options.epochs}")
    try:
        training, test = load(options.folder)
    except (BadData, OSError) as error:
        sys.exit(f"error: {error}")
    train(training, test, options.epochs)


if __name__ == "__main__":
    main()
