"""Each kind of record, as the protocol buffer that TensorBoard reads."""

from __future__ import annotations

import json
import math
import numbers
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.struct_pb2 import Value
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary, SummaryMetadata
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.hparams import api_pb2
from tensorboard.plugins.hparams import metadata as hparams_metadata
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.mesh import metadata as mesh_metadata
from tensorboard.plugins.mesh.plugin_data_pb2 import MeshPluginData
from tensorboard.plugins.pr_curve.plugin_data_pb2 import PrCurvePluginData
from tensorboard.util.tensor_util import make_tensor_proto

from tinytensor.utils.tensorboard import _media
from tinytensor.utils.tensorboard._media import as_array

__all__ = [
    "audio",
    "custom_scalars",
    "histogram",
    "histogram_raw",
    "hparams",
    "image",
    "image_boxes",
    "mesh",
    "pr_curve",
    "pr_curve_raw",
    "scalar",
    "tensor_proto",
    "text",
    "video",
]


def _record(tag: str, **fields: Any) -> Any:
    return Summary(value=[Summary.Value(tag=tag, **fields)])


def _for_plugin(plugin: str, tag: str, values: Any = None, content: Any = None) -> Any:
    data = {"plugin_name": plugin, "content": content and content.SerializeToString()}
    tensor = None if values is None else make_tensor_proto(values)
    return _record(tag, metadata=SummaryMetadata(plugin_data=data), tensor=tensor)


def scalar(
    name: str,
    tensor: Any,
    collections: Any = None,
    new_style: bool = False,
    double_precision: bool = False,
) -> Any:
    if (array := as_array(tensor)).size != 1:
        raise AssertionError(f"add_scalar: needs one number, got the shape {array.shape}")
    if not new_style:
        return _record(name, simple_value=float(array.item()))
    return _for_plugin(
        "scalars", name, array.reshape(()).astype("f8" if double_precision else "f4")
    )


def tensor_proto(tag: str, tensor: Any) -> Any:
    return _for_plugin("tensor", tag, as_array(tensor))


def text(tag: str, text: str) -> Any:
    return _for_plugin("text", f"{tag}/text_summary", [text.encode()])


def histogram_raw(
    name: str,
    min: float,
    max: float,
    num: float,
    sum: float,
    sum_squares: float,
    bucket_limits: Any,
    bucket_counts: Any,
) -> Any:
    if len(bucket_limits) != len(bucket_counts):
        raise ValueError("add_histogram_raw: needs one upper limit for each count")
    totals = dict(min=min, max=max, num=num, sum=sum, sum_squares=sum_squares)
    fields: dict[str, Any] = {key: float(total) for key, total in totals.items()}
    fields.update(bucket_limit=map(float, bucket_limits), bucket=map(float, bucket_counts))
    return _record(name, histo=HistogramProto(**fields))


def histogram(name: str, values: Any, bins: Any, max_bins: int | None = None) -> Any:
    flat = as_array(values).astype(float).ravel()
    counts, edges = np.histogram(flat, bins)
    if max_bins is not None and len(counts) > max_bins:
        starts = np.arange(0, len(counts), len(counts) // max_bins)
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    if not (filled := counts.nonzero()[0]).size:
        raise ValueError(f"add_histogram: {name!r} has no value within the bins")
    # A bucket has only an upper limit, so an empty one in front gives the first its lower limit.
    limits, kept = edges[filled[0] : filled[-1] + 2], [0, *counts[filled[0] : filled[-1] + 1]]
    return histogram_raw(
        name, flat.min(), flat.max(), flat.size, flat.sum(), flat @ flat, limits, kept
    )


def _image_record(tag: str, pixels: _media.Array, data: bytes) -> Any:
    height, width, colours = pixels.shape[-3:]
    fields = dict(height=height, width=width, colorspace=colours, encoded_image_string=data)
    return _record(tag, image=fields)


def image_boxes(
    tag: str,
    tensor_image: Any,
    tensor_boxes: Any,
    rescale: float = 1,
    dataformats: str = "CHW",
    labels: Sequence[str] | None = None,
) -> Any:
    batch = _media.as_pixels(tensor_image, dataformats)
    pixels = _media.tiled(batch, min(len(batch), 8))
    picture = _media.picture(pixels, rescale, as_array(tensor_boxes), labels)
    return _image_record(tag, pixels, _media.encoded(picture, "PNG"))


def image(tag: str, tensor: Any, rescale: float = 1, dataformats: str = "NCHW") -> Any:
    return image_boxes(tag, tensor, np.empty((0, 4)), rescale, dataformats)


def video(tag: str, tensor: Any, fps: float = 4) -> Any:
    clips = _media.as_pixels(tensor, "NTCHW", "TNHWC")
    frames = _media.tiled(clips, math.ceil(math.sqrt(clips.shape[1])))
    first, *rest = map(_media.picture, frames)
    options = dict(save_all=True, append_images=rest, duration=1000 / fps, loop=0)
    return _image_record(tag, frames, _media.encoded(first, "GIF", **options))


def audio(tag: str, tensor: Any, sample_rate: int = 44100) -> Any:
    if (samples := as_array(tensor).squeeze()).ndim != 1:
        raise AssertionError(f"add_audio: needs one channel, got the shape {samples.shape}")
    if abs(samples).max() > 1:
        warnings.warn("add_audio: samples beyond -1 and 1 are clipped", stacklevel=3)
    fields = dict(
        sample_rate=sample_rate,
        num_channels=1,
        length_frames=len(samples),
        content_type="audio/wav",
    )
    return _record(
        tag, audio=fields | {"encoded_audio_string": _media.as_wav(samples, sample_rate)}
    )


def pr_curve_raw(
    tag: str,
    tp: Any,
    fp: Any,
    tn: Any,
    fn: Any,
    precision: Any,
    recall: Any,
    num_thresholds: int = 127,
    weights: Any = None,
) -> Any:
    if weights is not None:
        raise NotImplementedError("add_pr_curve_raw: weigh the counts, and pass no 'weights'")
    rows = [
        np.array(row) if isinstance(row, (list, tuple)) else as_array(row)
        for row in (tp, fp, tn, fn, precision, recall)
    ]
    content = PrCurvePluginData(num_thresholds=min(num_thresholds, 127))
    return _for_plugin("pr_curves", tag, np.stack(rows).astype("f4"), content)


def pr_curve(
    tag: str, labels: Any, predictions: Any, num_thresholds: int = 127, weights: Any = None
) -> Any:
    count, truth = min(num_thresholds, 127), as_array(labels).astype(float)
    levels = np.floor(as_array(predictions) * (count - 1))
    weights = 1 if weights is None else as_array(weights)
    # What passes each threshold is what lies at its level or above.
    tp, fp = (
        np.histogram(levels, count, (0, count - 1), weights=share * weights)[0][::-1].cumsum()[::-1]
        for share in (truth, 1 - truth)
    )
    precision, recall = tp / np.maximum(tp + fp, 1e-7), tp / max(tp[0], 1e-7)
    return pr_curve_raw(tag, tp, fp, fp[0] - fp, tp[0] - tp, precision, recall, count)


def mesh(tag: str, vertices: Any, colors: Any, faces: Any, config_dict: Any) -> Any:
    given = {
        MeshPluginData.VERTEX: vertices,
        MeshPluginData.FACE: faces,
        MeshPluginData.COLOR: colors,
    }
    parts = {kind: as_array(part).astype("f4") for kind, part in given.items() if part is not None}
    present, config = mesh_metadata.get_components_bitmask(parts), json.dumps(config_dict or {})
    record = Summary()
    for kind, part in parts.items():
        about = mesh_metadata.create_summary_metadata(
            tag, None, kind, present, part.shape, None, config
        )
        name = mesh_metadata.get_instance_name(tag, kind)
        record.value.add(tag=name, metadata=about, tensor=make_tensor_proto(part))
    return record


def custom_scalars(layout: Mapping[str, Mapping[str, Any]]) -> Any:
    def chart(title: str, kind: str, tags: Sequence[str]) -> dict[str, Any]:
        if kind != "Margin":
            return {"title": title, "multiline": {"tag": tags}}
        if len(tags) != 3:
            raise AssertionError(
                "add_custom_scalars: a margin needs a value, a lower and an upper tag"
            )
        series = dict(zip(("value", "lower", "upper"), tags, strict=True))
        return {"title": title, "margin": {"series": [series]}}

    categories = [
        {"title": name, "chart": [chart(title, *entry) for title, entry in charts.items()]}
        for name, charts in layout.items()
    ]
    data = layout_pb2.Layout(category=categories).SerializeToString()
    return _for_plugin("custom_scalars", "custom_scalars__config__", data)


def _setting(name: str, value: Any) -> tuple[str, Any]:
    """A hyperparameter's type, and its value as a protocol buffer has it."""
    if isinstance(value, str):
        return "DATA_TYPE_STRING", Value(string_value=value)
    if isinstance(value, numbers.Real) or getattr(value, "shape", None) in ((), (1,)):
        return "DATA_TYPE_FLOAT64", Value(number_value=float(value))
    raise ValueError(f"add_hparams: {name!r} must be a number, a bool or a string, got {value!r}")


def hparams(
    hparam_dict: Any = None, metric_dict: Any = None, hparam_domain_discrete: Any = None
) -> tuple[Any, Any, Any]:
    """Three records: what an experiment varies and measures, a run's start, and its end."""
    domains = hparam_domain_discrete or {}
    if not all(isinstance(each, dict) for each in (hparam_dict, metric_dict, domains)):
        raise TypeError("add_hparams: the settings, metrics and domains must be dicts")
    for name, domain in domains.items():
        kind = type(hparam_dict.get(name))
        if not (isinstance(domain, list) and all(isinstance(item, kind) for item in domain)):
            raise TypeError(f"add_hparams: the domain of {name!r} must list values of its type")
    experiment = api_pb2.Experiment(metric_infos=[{"name": {"tag": tag}} for tag in metric_dict])
    begun = HParamsPluginData(session_start_info={})
    for name, value in hparam_dict.items():
        if value is not None:
            data_type, setting = _setting(name, value)
            begun.session_start_info.hparams[name].MergeFrom(setting)
            info = experiment.hparam_infos.add(name=name, type=data_type)
            for item in domains.get(name, ()):
                info.domain_discrete.values.append(_setting(name, item)[1])
    ended = HParamsPluginData(session_end_info={"status": api_pb2.STATUS_SUCCESS})
    return (
        _for_plugin(
            "hparams",
            hparams_metadata.EXPERIMENT_TAG,
            content=HParamsPluginData(experiment=experiment),
        ),
        _for_plugin("hparams", hparams_metadata.SESSION_START_INFO_TAG, content=begun),
        _for_plugin("hparams", hparams_metadata.SESSION_END_INFO_TAG, content=ended),
    )
