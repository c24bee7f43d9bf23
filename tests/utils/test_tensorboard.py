import importlib
import io
import subprocess
import sys

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from PIL import Image
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.util.tensor_util import make_ndarray

import tinytensor
from tests.harness.programs import check_refused
from tinytensor.utils.tensorboard import SummaryWriter


def log(lib, folder, calls, **options):
    module = importlib.import_module(f"{lib.__name__}.utils.tensorboard")
    lib.manual_seed(0)
    (figure := Figure((1, 1))).gca().plot([1, 3, 2])
    with module.SummaryWriter(folder, **options) as writer:
        exec(calls, {"w": writer, "lib": lib, "rand": lib.rand, "np": np, "figure": figure})


def pixels(data):
    return np.array(Image.open(io.BytesIO(data)).convert("RGB")).tolist()


def decoded(value):
    """What TensorBoard shows of a record, however it was encoded."""
    plugin = value.metadata.plugin_data
    content = (
        HParamsPluginData.FromString(plugin.content)
        if plugin.plugin_name == "hparams"
        else plugin.content
    )
    shown = [value.tag, plugin.plugin_name, content, value.simple_value, value.audio]
    if value.HasField("image"):
        shown += [value.image.height, value.image.width, pixels(value.image.encoded_image_string)]
    if value.HasField("tensor"):
        shown += [value.tensor.dtype, make_ndarray(value.tensor).tolist()]
    bars = value.histo
    numbers = [
        bars.min,
        bars.max,
        bars.num,
        bars.sum,
        bars.sum_squares,
        *bars.bucket_limit,
        *bars.bucket,
    ]
    return [*shown, [f"{number:.9g}" for number in numbers]]


def read(folder):
    found = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        name = str(path.relative_to(folder)).partition("events.out")[0]
        if "tfevents" in path.name:
            for event in LegacyEventFileLoader(str(path)).Load():
                records = [decoded(value) for value in event.summary.value]
                found.setdefault(name, []).append((event.step, event.session_log, records))
        else:
            found[name] = pixels(path.read_bytes()) if path.suffix == ".png" else path.read_text()
    return found


@pytest.mark.parametrize(
    "calls",
    [
        "w.add_scalar('a/b', 0.1, 3); w.add_scalar('c', rand(1).requires_grad_(), lib.tensor(4))",
        "w.add_scalar('a', 0.1, new_style=True); w.add_scalar('b', 0.1, 1, None, True, True)",
        "w.add_scalars('a/b', {'x': 1, 'y': np.float32(2)}, 5); w.add_scalars('a/b', {'x': 3}, 6)",
        "w.add_tensor('t', rand(2, 3)); w.add_text('notes', 'caf\\xe9', 2)",
        "w.add_histogram('h', rand(99) - 0.5, 1); w.add_histogram('h', rand(99), 2, 'auto')",
        "w.add_histogram('h', rand(99), bins=23, max_bins=5); w.add_histogram('z', lib.zeros(3))",
        "w.add_histogram_raw('h', 0, 1, 3, 2, 1.5, [0.5, 1], [1, 2], 7)",
        "w.add_image('i', rand(3, 4, 5) * 1.2); w.add_image('j', rand(4, 5), dataformats='HW')",
        "w.add_image('i', (rand(4, 5, 4) * 255).byte().numpy(), 1, dataformats='HWC')",
        "w.add_images('i', rand(11, 1, 2, 3)); w.add_images('j', rand(2, 2, 3, 3), 0, 1, 'NHWC')",
        "w.add_figure('f', figure, 1); w.add_figure('g', [figure, figure])",
        "w.add_audio('s', rand(1, 50) * 2 - 1, 1, 8000)",
        "w.add_hparams({'lr': 0.1, 'k': 'a', 'no': None}, {'loss': 2}, {'lr': [0.1, 0.2]}, 'run')",
        "w.add_hparams({'bias': True, 'size': lib.tensor([3])}, {}, run_name='run', global_step=3)",
        "w.add_pr_curve('p', rand(50) < 0.5, rand(50), 1)",
        "w.add_pr_curve('q', rand(9).round(), rand(9), 1, 5, 2)",
        "w.add_pr_curve_raw('p', *rand(6, 5).numpy(), num_thresholds=5)",
        "w.add_embedding(rand(5, 2), list('abcde'), rand(5, 1, 2, 2), 3, 'a/b')",
        "w.add_embedding(rand(1, 2)); w.add_embedding(rand(1, 2), global_step=1)",
        "w.add_embedding(rand(2, 2), [[1, 'a'], [2, 'b']], metadata_header=['n', 'name'])",
        "w.add_custom_scalars({'c': {'m': ['Margin', list('abc')], 'l': ['Multiline', ['a']]}})",
        "w.add_mesh('m', rand(1, 4, 3), rand(1, 4, 3), lib.ones(1, 2, 3).int(), {'camera': {}}, 2)",
        "w.add_scalar('a', 1); w.close(); w.add_scalar('a', 2)",
    ],
)
def test_logs_read_back_as_pytorchs_do(calls, tmp_path):
    for lib in (tinytensor, torch):
        log(lib, tmp_path / lib.__name__, calls, purge_step=2)
    assert read(tmp_path / "tinytensor") == read(tmp_path / "torch")


def records(folder):
    (path,) = folder.glob("events*")
    return [v for event in LegacyEventFileLoader(str(path)).Load() for v in event.summary.value]


def test_boxes_are_drawn_and_clips_are_tiled(tmp_path):
    calls = """
w.add_image_with_boxes('b', lib.zeros(3, 40, 40), lib.tensor([[5, 5, 30, 30]]), labels='x')
w.add_video('v', rand(3, 5, 1, 4, 6))
"""
    log(tinytensor, tmp_path, calls)
    boxes, video = records(tmp_path)
    row = pixels(boxes.image.encoded_image_string)[25]
    assert row[5] == row[30] == [255, 0, 0] and row[18] == [0, 0, 0]
    clip = Image.open(io.BytesIO(video.image.encoded_image_string))
    assert (clip.n_frames, clip.size) == (5, (12, 8))


def test_a_later_run_keeps_the_earlier_embeddings_and_a_label_keeps_to_its_line(tmp_path):
    for step in (1, 2, 2):
        log(tinytensor, tmp_path, f"w.add_embedding(rand(2, 2), ['a\\nb', 'c\\td'], None, {step})")
    found = read(tmp_path)
    assert found["projector_config.pbtxt"].count("tensor_name") == 2
    assert found["00001/default/metadata.tsv"] == "a b\nc d\n"


@pytest.mark.parametrize(
    "calls",
    [
        "w.add_scalar('a', rand(2))",
        "w.add_scalar('a', [1])",
        "w.add_histogram('h', rand(0))",
        "w.add_image('i', rand(4, 4))",
        "w.add_hparams({'a': [1]}, {})",
        "w.add_hparams([], {})",
        "w.add_embedding(rand(3, 2), ['a'])",
    ],
)
def test_misuse_raises_pytorchs_error(calls, tmp_path):
    check_refused(lambda lib: log(lib, tmp_path / lib.__name__, calls))


def drawn(folder):
    (path,) = folder.glob("events*")
    (data,) = [x.graph_def for x in LegacyEventFileLoader(str(path)).Load() if x.graph_def]
    nodes = {node.name: node for node in GraphDef.FromString(data).node}
    assert all(name.partition(":")[0] in nodes for node in nodes.values() for name in node.input)
    return nodes


def test_a_graph_has_a_box_for_each_module_and_leaves_the_model_as_it_was(tmp_path):
    nn = tinytensor.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.Sequential(nn.BatchNorm1d(4)), nn.GRU(4, 2))
    with SummaryWriter(tmp_path) as writer:
        writer.add_graph(model, tinytensor.rand(5, 3))
    nodes = drawn(tmp_path)
    linear = nodes["Sequential/Linear[0]/linear.0"]
    assert linear.input[:2] == ["input/input", "Sequential/Linear[0]/weight"]
    assert [dim.size for dim in linear.attr["_output_shapes"].list.shape[0].dim] == [5, 4]
    assert {"Sequential/Sequential[1]/BatchNorm1d[0]/bias", "output/output.2"} <= nodes.keys()
    assert model.training and model[1][0].training and model[1][0].num_batches_tracked == 0


def test_an_onnx_file_is_drawn(tmp_path):
    tinytensor.onnx.export(tinytensor.nn.Linear(3, 4), tinytensor.rand(5, 3), tmp_path / "a.onnx")
    with SummaryWriter(tmp_path) as writer:
        writer.add_onnx_graph(tmp_path / "a.onnx")
    assert drawn(tmp_path)["output"].input == ["input", "weight", "bias"]


def test_without_the_package_the_import_names_the_extra():
    program = "import sys; sys.modules['tensorboard'] = None; import tinytensor.utils.tensorboard"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "ModuleNotFoundError" in result.stderr and '".[tensorboard]"' in result.stderr
