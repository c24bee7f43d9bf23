import gzip
import json
import threading

import pytest
import torch

import tinytensor as tt
from tinytensor import profiler
from tinytensor._cext.state import thread_state
from tinytensor.profiler import profile, record_function


def by_name(run):
    return {event.key: event for event in run.key_averages()}


def test_forward_and_backward_have_rows_and_the_result_is_unchanged():
    model, x = tt.nn.Linear(4, 3), tt.randn(5, 4)
    (expected,) = tt.autograd.grad(model(x).tanh().sum(), model.weight)
    with profile() as run:
        with record_function("forward"):
            loss = model(x).tanh().sum()
        loss.backward()
    assert tt.equal(model.weight.grad, expected)
    rows = by_name(run)
    assert rows["AccumulateGrad"].count == 2
    assert {"forward", "aten::linear", "aten::tanh", "TanhBackward0"} <= set(rows)
    assert [e.name for e in run.events()[0].cpu_children] == [
        "aten::linear", "aten::tanh", "aten::sum"
    ]  # fmt: skip
    assert thread_state().handlers is None


def test_self_times_add_up_to_the_outermost_events():
    with profile() as run:
        tt.randn(8, 8, requires_grad=True).std().backward()
    outermost = sum(event.cpu_time_total for event in run.events() if event.cpu_parent is None)
    assert run.key_averages().self_cpu_time_total == pytest.approx(outermost)
    assert min(event.self_cpu_time_total for event in run.events()) > -1e-6


def test_memory_is_the_net_bytes_of_each_event():
    x = tt.ones(1000)
    with profile(profile_memory=True) as run, record_function("block"):
        kept = x.exp()
        x.sin()
    rows = by_name(run)
    assert rows["aten::exp"].self_cpu_memory_usage == kept.nbytes
    assert (rows["block"].cpu_memory_usage, rows["block"].self_cpu_memory_usage) == (4000, -4000)


def test_shapes_and_flops():
    with profile(record_shapes=True, with_flops=True) as run:
        for rows in (2, 2, 5):
            tt.ones(rows, 3) @ tt.ones(3, 4)
    products = [e for e in run.key_averages(group_by_input_shape=True) if e.key == "aten::matmul"]
    assert [(e.input_shapes, e.count) for e in products] == [
        ([[2, 3], [3, 4]], 2), ([[5, 3], [3, 4]], 1)
    ]  # fmt: skip
    assert run.total_average().flops == 2 * 9 * 3 * 4


def test_the_table_sorts_limits_and_refuses_an_unknown_key():
    with profile(profile_memory=True) as run:
        tt.ones(2).neg(), tt.ones(2).exp(), tt.ones(2).exp(), tt.ones(2).exp()
    lines = run.key_averages().table(sort_by="count", row_limit=1).splitlines()
    assert "Self CPU Mem" in lines[1]
    assert (lines[3].split()[0], lines[3].split()[-1], len(lines)) == ("aten::ones", "4", 6)
    with pytest.raises(AttributeError, match="cannot sort by 'speed'"):
        run.key_averages().table(sort_by="speed")


@pytest.mark.parametrize("name", ["trace.json", "trace.json.gz"])
def test_the_chrome_trace_nests_its_events(tmp_path, name):
    with profile() as run, record_function('a "quoted" block', "note"):
        run.add_metadata_json("batch", "32")
        tt.ones(3)
    run.export_chrome_trace(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    trace = json.loads(gzip.decompress(content) if name.endswith("gz") else content)
    outer, inner = trace["traceEvents"][:2]
    assert (outer["name"], outer["args"], trace["batch"]) == (
        'a "quoted" block',
        {"note": "note"},
        32,
    )
    assert outer["ts"] <= inner["ts"] <= inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


def test_stacks_name_the_programs_lines(tmp_path):
    with profile(with_stack=True, with_modules=True) as run:
        tt.nn.ReLU()(tt.ones(2))
    run.export_stacks(tmp_path / "stacks")
    assert "test_stacks_name_the_programs_lines;aten::ones" in (tmp_path / "stacks").read_text()
    assert "nn.Module: ReLU" in by_name(run)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        dict(wait=1, warmup=1, active=2, repeat=2, skip_first=1),
        dict(wait=2, warmup=0, active=1, skip_first=3, skip_first_wait=1),
    ],
)
def test_schedules_match_pytorch(options):
    ours, theirs = profiler.schedule(**options), torch.profiler.schedule(**options)
    assert [ours(step).name for step in range(20)] == [theirs(step).name for step in range(20)]


def test_a_schedule_records_only_its_active_steps(tmp_path):
    sizes, write = [], profiler.tensorboard_trace_handler(tmp_path)

    def ready(run):
        sizes.append([e.input_shapes[0][0] for e in run.events() if e.name == "aten::exp"])
        write(run)

    cycles = profiler.schedule(wait=1, warmup=1, active=2)
    with profile(schedule=cycles, on_trace_ready=ready, record_shapes=True) as run:
        for step in range(9):
            tt.ones(step).exp()
            run.step()
    assert sizes == [[2, 3], [6, 7]]
    assert len(list(tmp_path.glob("*.pt.trace.json"))) == 2


def test_it_sees_what_autocast_really_runs_and_may_outlast_it():
    run = profile()
    with tt.autocast("cpu"):
        run.start()
        assert (tt.ones(2, 2) @ tt.ones(2, 2)).dtype is tt.bfloat16
    run.stop()
    assert by_name(run)["aten::to"].count >= 2
    assert thread_state().handlers is None


def test_an_error_closes_the_events_and_other_threads_go_unseen():
    with pytest.raises(RuntimeError, match="matmul"), profile() as run:
        thread = threading.Thread(target=lambda: tt.ones(1).cos())
        thread.start(), thread.join()
        tt.ones(2) @ tt.ones(3)
    assert by_name(run)["aten::matmul"].cpu_time_total > 0
    assert "aten::cos" not in by_name(run)


def test_a_second_profile_is_refused_and_a_missing_gpu_warns():
    with profile(), pytest.raises(RuntimeError, match="already"):
        profile().start()
    if not tt.cuda.is_available():
        with pytest.warns(UserWarning, match="no CUDA device"):
            profile(activities=[profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.CUDA])


def test_the_older_spelling_and_the_decorator():
    marked = tt.autograd.profiler.record_function("marked")(tt.exp)
    assert marked(tt.zeros(())).item() == 1
    with tt.autograd.profiler.profile(record_shapes=True) as run:
        marked(tt.ones(2))
    assert "marked" in run.key_averages().table()
    with tt.autograd.profiler.profile(enabled=False) as run:
        assert run is None


def test_shapes_seen_while_tracing_are_plain_numbers(tmp_path):
    with profile(record_shapes=True, with_modules=True) as run:
        tt.jit.trace(tt.nn.Linear(3, 2), tt.ones(1, 3))
    run.export_chrome_trace(tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]


def test_the_verbose_option_for_stacks_is_accepted():
    config = tt._C._profiler._ExperimentalConfig(verbose=True)
    with profile(with_stack=True, experimental_config=config) as run:
        tt.ones(2)
    assert __file__ in run.events()[0].stack[0]
