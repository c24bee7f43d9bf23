"""The files that TensorBoard's projector reads to show an embedding."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from google.protobuf import text_format
from tensorboard.compat import tf
from tensorboard.plugins.projector import ProjectorConfig

from tinytensor.utils.tensorboard import _media

_ESCAPES = str.maketrans({"%": "%25", "/": "%2f", "\\": "%5c"})
_ONE_CELL = str.maketrans("\t\n\r", "   ")


def _table(rows: Iterable[Iterable[Any]]) -> bytes:
    lines = ("\t".join(str(cell).translate(_ONE_CELL) for cell in row) + "\n" for row in rows)
    return "".join(lines).encode()


def _labels(metadata: Sequence[Any], header: Sequence[str] | None) -> bytes:
    if header is None:
        return _table([label] for label in metadata)
    if any(len(row) != len(header) for row in metadata):
        raise AssertionError("add_embedding: each row of metadata must be as long as its header")
    return _table([header, *metadata])


def _write(path: str, data: bytes) -> None:
    with tf.io.gfile.GFile(path, "wb") as file:  # which also reaches the cloud stores
        file.write(data)


def add_embedding(
    log_dir: str, mat: Any, metadata: Any, label_img: Any, step: int, tag: str, header: Any
) -> None:
    vectors = _media.as_array(mat)
    if vectors.ndim != 2 or any(
        x is not None and len(x) != len(vectors) for x in (metadata, label_img)
    ):
        raise AssertionError("add_embedding: needs a matrix, and a label or image for each row")
    number = str(step).zfill(5)
    folder = f"{number}/{tag.translate(_ESCAPES)}"
    entry: dict[str, Any] = {
        "tensor_name": f"{tag}:{number}",
        "tensor_path": f"{folder}/tensors.tsv",
    }
    files = {entry["tensor_path"]: _table(vectors.tolist())}
    if metadata is not None:
        entry["metadata_path"] = f"{folder}/metadata.tsv"
        plain = metadata.tolist() if hasattr(metadata, "tolist") else metadata
        files[entry["metadata_path"]] = _labels(plain, header)
    if label_img is not None:
        images = _media.as_pixels(label_img, "NCHW")
        side, (height, width) = math.ceil(math.sqrt(len(images))), images.shape[1:3]
        square = np.pad(images, [(0, side * side - len(images)), (0, 0), (0, 0), (0, 0)])
        entry["sprite"] = {
            "image_path": f"{folder}/sprite.png",
            "single_image_dim": [width, height],
        }
        files[f"{folder}/sprite.png"] = _media.encoded(
            _media.picture(_media.tiled(square, side)), "PNG"
        )

    index, config = posixpath.join(log_dir, "projector_config.pbtxt"), ProjectorConfig()
    if tf.io.gfile.exists(index):  # an earlier run's embeddings stay listed
        with tf.io.gfile.GFile(index, "r") as file:
            text_format.Parse(file.read(), config)
    others = [old for old in config.embeddings if old.tensor_name != entry["tensor_name"]]
    tf.io.gfile.makedirs(posixpath.join(log_dir, folder))
    for name, data in files.items():
        _write(posixpath.join(log_dir, name), data)
    _write(index, text_format.MessageToBytes(ProjectorConfig(embeddings=[*others, entry])))
