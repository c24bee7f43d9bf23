import gzip
import runpy
import struct
from pathlib import Path

import numpy
import pytest

main = runpy.run_path(str(Path(__file__).parents[2] / "examples/image_classifier.py"))["main"]

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(array):
    header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
    return header + array.astype(numpy.uint8).tobytes()


@pytest.fixture
def folder(tmp_path):
    """Noisy images with a bright row that tells the class. Only the test files are gzipped."""
    random = numpy.random.default_rng(0)
    for part, count in (("train", 385), ("t10k", 50)):
        labels, images = random.integers(3, size=count), random.integers(99, size=(count, 9, 8))
        images[numpy.arange(count), 3 * labels] = 255
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            if part == "train":
                (tmp_path / f"{part}-{name}-ubyte").write_bytes(idx(array))
            else:
                (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(idx(array)))
    return tmp_path


def test_it_learns_from_plain_gzipped_and_renamed_files(folder, capsys):
    (folder / LABELS).rename(folder / "train-labels.idx1-ubyte.gz")
    main([str(folder), "--epochs", "4"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "385 images of 9 x 8 in 3 classes"
    assert lines[-1] == "test accuracy: 100.00%"


DAMAGE = {
    "is truncated: shape": lambda data: data[:-1],
    "ends inside its header": lambda data: data[:9],
    "is too long": lambda data: data + b"\0",
    "damaged gzip": lambda data: gzip.compress(data)[:-20],
    "not an IDX file": lambda data: b"<html>Not found</html>",
    "unsigned bytes in 3": lambda data: idx(numpy.zeros(385)),
    "is empty": lambda data: idx(numpy.zeros((0, 9, 8))),
    "7 train images and 385 labels": lambda data: idx(numpy.zeros((7, 9, 8))),
    "must have one size": lambda data: idx(numpy.zeros((385, 8, 8))),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_file_gets_a_message(folder, message):
    (folder / IMAGES).write_bytes(DAMAGE[message]((folder / IMAGES).read_bytes()))
    with pytest.raises(SystemExit, match=message):
        main([str(folder)])


def test_missing_and_ambiguous_files_get_a_message(folder):
    with pytest.raises(SystemExit, match="is not a folder"):
        main([str(folder / "absent")])
    (folder / LABELS).unlink()
    with pytest.raises(SystemExit, match=f"has no {LABELS} or"):
        main([str(folder)])
    (folder / f"emnist-digits-{IMAGES}").touch()
    with pytest.raises(SystemExit, match="several data sets"):
        main([str(folder)])
