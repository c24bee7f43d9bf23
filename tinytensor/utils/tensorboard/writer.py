"""Writers of TensorBoard's event files."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from tinytensor.utils.tensorboard import _graphs, _media, _projector, summary

__all__ = ["FileWriter", "SummaryWriter"]

_Step = int | None
_Time = float | None


class FileWriter:
    """Appends events to one new file in `log_dir`, from a thread of its own."""

    def __init__(
        self, log_dir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        self._arguments = str(log_dir), max_queue, flush_secs, filename_suffix
        self.event_writer = EventFileWriter(*self._arguments)

    def get_logdir(self) -> str:
        return self._arguments[0]

    def add_event(self, event: Any, step: _Step = None, walltime: _Time = None) -> None:
        event.wall_time = time.time() if walltime is None else walltime
        if step is not None:
            event.step = int(step)
        self.event_writer.add_event(event)

    def add_summary(self, summary: Any, global_step: _Step = None, walltime: _Time = None) -> None:
        self.add_event(Event(summary=summary), global_step, walltime)

    def flush(self) -> None:
        self.event_writer.flush()

    def close(self) -> None:
        self.event_writer.close()

    def reopen(self) -> None:
        """After `close`, go on in a new file."""
        self.event_writer = EventFileWriter(*self._arguments)


class SummaryWriter:
    """Logs values under a tag and a step, in `log_dir` or else in a new folder under `runs/`.

    `comment` ends the name of that folder. `purge_step` hides what earlier runs logged from that
    step on. Events reach the disk every `flush_secs`, and at `flush` and `close`.
    """

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: _Step = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        run = f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        self.log_dir, self.purge_step = log_dir or os.path.join("runs", run), purge_step
        self.max_queue, self.flush_secs, self.filename_suffix = (
            max_queue,
            flush_secs,
            filename_suffix,
        )
        self.all_writers: dict[str, FileWriter] = {}
        self._get_file_writer()
        steps = 1e-12 * 1.1 ** np.arange(774)  # TensorFlow's bins, which reach 1e20
        self.default_bins = [*(-steps[::-1]), 0, *steps]

    def _writer_for(self, folder: str) -> FileWriter:
        if folder not in self.all_writers:
            settings = self.max_queue, self.flush_secs, self.filename_suffix
            self.all_writers[folder] = FileWriter(folder, *settings)
        return self.all_writers[folder]

    def _get_file_writer(self) -> FileWriter:
        writer = self._writer_for(str(self.log_dir))
        if self.purge_step is not None:
            writer.add_event(Event(file_version="brain.Event:2"), self.purge_step)
            writer.add_event(
                Event(session_log=SessionLog(status=SessionLog.START)), self.purge_step
            )
            self.purge_step = None
        return writer

    @property
    def file_writer(self) -> FileWriter | None:
        return self.all_writers.get(str(self.log_dir))

    def _add(self, record: Any, step: _Step = None, walltime: _Time = None) -> None:
        self._get_file_writer().add_summary(record, step, walltime)

    def get_logdir(self) -> Any:
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: _Step = None,
        walltime: _Time = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """One point of a curve. With `new_style` it is a tensor, and may be float64."""
        record = summary.scalar(tag, scalar_value, None, new_style, double_precision)
        self._add(record, global_step, walltime)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: _Step = None,
        walltime: _Time = None,
    ) -> None:
        """Points of several curves in one chart. Each curve is a run, with its own folder."""
        walltime = time.time() if walltime is None else walltime
        for tag, value in tag_scalar_dict.items():
            writer = self._writer_for(f"{self.log_dir}/{main_tag.replace('/', '_')}_{tag}")
            writer.add_summary(summary.scalar(main_tag, value), global_step, walltime)

    def add_tensor(
        self, tag: str, tensor: Any, global_step: _Step = None, walltime: _Time = None
    ) -> None:
        self._add(summary.tensor_proto(tag, tensor), global_step, walltime)

    def add_text(
        self, tag: str, text_string: str, global_step: _Step = None, walltime: _Time = None
    ) -> None:
        """Markdown."""
        self._add(summary.text(tag, text_string), global_step, walltime)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: _Step = None,
        bins: Any = "tensorflow",
        walltime: _Time = None,
        max_bins: int | None = None,
    ) -> None:
        """`bins` are by default spaced geometrically, or else are as for `numpy.histogram`."""
        edges = self.default_bins if isinstance(bins, str) and bins == "tensorflow" else bins
        self._add(summary.histogram(tag, values, edges, max_bins), global_step, walltime)

    def add_histogram_raw(
        self,
        tag: str,
        min: float,
        max: float,
        num: float,
        sum: float,
        sum_squares: float,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: _Step = None,
        walltime: _Time = None,
    ) -> None:
        """A histogram that is counted already. Each bucket is given by its upper limit."""
        totals = min, max, num, sum, sum_squares
        self._add(
            summary.histogram_raw(tag, *totals, bucket_limits, bucket_counts), global_step, walltime
        )

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: _Step = None,
        walltime: _Time = None,
        dataformats: str = "CHW",
    ) -> None:
        """Bytes, or other numbers from 0 to 1. `dataformats` names the axes."""
        self._add(summary.image(tag, img_tensor, dataformats=dataformats), global_step, walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: _Step = None,
        walltime: _Time = None,
        dataformats: str = "NCHW",
    ) -> None:
        """A batch of images, in rows of eight."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: _Step = None,
        walltime: _Time = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        """Each row of `box_tensor` is (left, top, right, bottom), in pixels."""
        labels = [labels] if isinstance(labels, str) else labels
        record = summary.image_boxes(tag, img_tensor, box_tensor, rescale, dataformats, labels)
        self._add(record, global_step, walltime)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: _Step = None,
        close: bool = True,
        walltime: _Time = None,
    ) -> None:
        """A Matplotlib figure, or a list of them."""
        figures = figure if isinstance(figure, list) else [figure]
        pixels = np.stack([_media.drawn(each, close) for each in figures])
        self.add_image(tag, pixels, global_step, walltime, "NHWC")

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: _Step = None,
        fps: float = 4,
        walltime: _Time = None,
    ) -> None:
        """Clips of the shape (batch, time, colour, height, width), side by side."""
        self._add(summary.video(tag, vid_tensor, fps), global_step, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: _Step = None,
        sample_rate: int = 44100,
        walltime: _Time = None,
    ) -> None:
        """One channel of samples from -1 to 1."""
        self._add(summary.audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: dict[str, list[Any]] | None = None,
        run_name: str | None = None,
        global_step: _Step = None,
    ) -> None:
        """The settings of a run and its results, in the subfolder `run_name`."""
        records = [*summary.hparams(hparam_dict, metric_dict, hparam_domain_discrete)]
        records += [summary.scalar(name, value) for name, value in metric_dict.items()]
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for record in records:
                run._add(record, global_step)

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: _Step = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        """A point for each row of `mat`. Its label is one item, or a row under the header."""
        _projector.add_embedding(
            str(self.log_dir), mat, metadata, label_img, global_step or 0, tag, metadata_header
        )

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: _Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: _Time = None,
    ) -> None:
        """Precision against recall, for true `labels` of 0 or 1 and `predictions` between those."""
        record = summary.pr_curve(tag, labels, predictions, num_thresholds, weights)
        self._add(record, global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: _Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: _Time = None,
    ) -> None:
        """The same, from counts at each threshold."""
        counts = (
            true_positive_counts,
            false_positive_counts,
            true_negative_counts,
            false_negative_counts,
        )
        record = summary.pr_curve_raw(tag, *counts, precision, recall, num_thresholds, weights)
        self._add(record, global_step, walltime)

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Any = None,
        global_step: _Step = None,
        walltime: _Time = None,
    ) -> None:
        """Points or triangles in space. Each tensor has the shape (batch, count, 3)."""
        self._add(summary.mesh(tag, vertices, colors, faces, config_dict), global_step, walltime)

    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Any]]) -> None:
        """Charts of several tags: `{category: {title: ["Multiline" or "Margin", tags]}}`."""
        self._add(summary.custom_scalars(layout))

    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """The operators that `jit.trace` records for these inputs, with the model in eval mode."""
        traced = _graphs.trace(model, input_to_model, use_strict_trace)
        if verbose:
            print(traced)
        self._add_graph(_graphs.from_trace(model, traced))

    def add_onnx_graph(self, prototxt: Any) -> None:
        """The nodes of the ONNX file at this path."""
        self._add_graph(_graphs.from_onnx(prototxt))

    def _add_graph(self, graph: Any) -> None:
        self._get_file_writer().add_event(Event(graph_def=graph.SerializeToString()))

    def flush(self) -> None:
        for writer in self.all_writers.values():
            writer.flush()

    def close(self) -> None:
        """Logging again afterwards starts a new file."""
        while self.all_writers:
            self.all_writers.popitem()[1].close()

    def __enter__(self) -> SummaryWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
