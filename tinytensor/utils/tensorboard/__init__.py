"""Writes logs for TensorBoard. Needs the extra `tensorboard`."""

try:
    from tensorboard.summary.writer.record_writer import RecordWriter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'utils.tensorboard needs {error.name}: run `pip install ".[tensorboard]"` in a clone of '
        "tinytensor",
        name=error.name,
    ) from None

from tinytensor.utils.tensorboard.writer import FileWriter, SummaryWriter

__all__ = ["FileWriter", "RecordWriter", "SummaryWriter"]
