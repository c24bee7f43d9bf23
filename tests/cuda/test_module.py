"""`tinytensor.cuda` on a machine that has a GPU. tests/test_without_gpu.py has the other case."""

import threading

import pytest

import tinytensor as tt
from tests.cuda.support import counting, emulator_only


@pytest.fixture
def two_gpus():
    if tt.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")


def test_the_gpu_is_found_and_described():
    assert tt.cuda.is_available() and tt.accelerator.current_accelerator() == tt.device("cuda")
    found = tt.cuda.get_device_properties(0)
    assert found.name == tt.cuda.get_device_name("cuda:0") and tt.cuda.is_initialized()
    assert (found.major, found.minor) == tt.cuda.get_device_capability() >= (5, 0)
    assert 0 < tt.cuda.mem_get_info()[0] <= tt.cuda.mem_get_info()[1] <= found.total_memory
    assert "sm_90" in tt.cuda.get_arch_list() and tt.cuda.is_bf16_supported()
    assert not tt.cuda.is_current_stream_capturing()


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(RuntimeError, match="no cuda:99"):
        tt.ones(1, device="cuda:99")
    with pytest.raises(ValueError, match="expected a cuda device"):
        tt.cuda.set_device("cpu")
    with pytest.raises(RuntimeError, match="expected a cuda device"):
        tt.ones(1).cuda("cpu")


def test_cuda_without_an_index_follows_the_current_device(two_gpus):
    first = tt.ones(3, device="cuda")
    with tt.cuda.device(1):
        made = [tt.ones(3, device="cuda"), first.cuda(), first.to(tt.device("cuda"))]
        made.append(tt.nn.Linear(1, 1).cuda().weight)
        assert {x.device for x in made} == {tt.device("cuda:1")} and tt.cuda.current_device() == 1
        assert (first @ first + 1).item() == 4 and tt.cuda.current_device() == 1
    assert tt.ones(1, device="cuda").get_device() == 0
    with tt.cuda.device_of(made[0]):
        assert tt.cuda.current_device() == 1


def test_a_copy_between_gpus_carries_gradients_and_avoids_the_host(two_gpus):
    x = tt.arange(6.0, device="cuda:0").view(2, 3).requires_grad_()
    with counting() as calls:
        (x.t().to("cuda:1") ** 2).sum().backward()
    assert not calls["download"] and x.grad.tolist() == [[0, 2, 4], [6, 8, 10]]
    with pytest.raises(RuntimeError, match="cuda:0 and on cuda:1"):
        x + x.to(1)


def test_a_new_thread_can_use_the_gpu_at_once():
    x, results = tt.ones(5, device="cuda"), []
    assert (x + x).sum().item() == 10
    workers = [threading.Thread(target=lambda: results.append(x + x)) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [result.tolist() for result in results] == [[2] * 5] * 4


def test_the_legacy_types_make_and_recognise_cuda_tensors():
    x = tt.cuda.FloatTensor([1, 2])
    assert x.is_cuda and x.type() == "torch.cuda.FloatTensor"
    assert isinstance(x, tt.cuda.FloatTensor) and not isinstance(x, tt.FloatTensor)
    assert tt.ones(1).type(tt.cuda.LongTensor).type() == "torch.cuda.LongTensor"


def test_memory_statistics_follow_the_tensors():
    tt.cuda.empty_cache()
    tt.cuda.reset_peak_memory_stats()
    before = tt.cuda.memory_allocated()
    x = tt.empty(2**26 + 1, dtype=tt.uint8, device="cuda")
    assert tt.cuda.memory_allocated() == before + 2**26 + 512 <= tt.cuda.memory_reserved()
    del x
    reserved = tt.cuda.memory_reserved()
    tt.cuda.empty_cache()
    assert tt.cuda.memory_reserved() < reserved == tt.cuda.max_memory_reserved()
    assert tt.cuda.max_memory_allocated() == tt.cuda.memory_allocated() + 2**26 + 512
    assert "allocated_bytes.all.peak" in tt.cuda.memory_summary()
    tt.cuda.reset_peak_memory_stats()
    assert tt.cuda.max_memory_allocated() == before


def test_a_full_gpu_raises_its_own_error_and_stays_usable():
    x = tt.ones(1, device="cuda")
    for allocate in (lambda: tt.empty(2**40, device="cuda"), lambda: x.expand(2**40) + 1):
        with pytest.raises(tt.cuda.OutOfMemoryError, match=r"CUDA out of memory.* 4096.00 GiB"):
            allocate()
    assert issubclass(tt.OutOfMemoryError, RuntimeError) and (x + 1).item() == 2


def test_the_memory_fraction_limits_the_pool():
    tt.cuda.empty_cache()
    tt.cuda.set_per_process_memory_fraction(0.01)
    try:
        with pytest.raises(tt.OutOfMemoryError):
            tt.empty(tt.cuda.mem_get_info()[1] // 50, dtype=tt.uint8, device="cuda")
    finally:
        tt.cuda.set_per_process_memory_fraction(1.0)


def test_work_goes_to_the_current_stream():
    side, x = tt.cuda.Stream(priority=-1), tt.ones(1000, device="cuda")
    side.wait_stream(tt.cuda.current_stream())
    with tt.cuda.stream(side):
        assert tt.cuda.current_stream() == side != tt.cuda.default_stream()
        y = x @ x + 1
    tt.cuda.current_stream().wait_stream(side)
    assert tt.cuda.current_stream() == tt.cuda.default_stream()
    assert y.item() == 1001 and side.query() and side.priority == -1


def test_a_stream_of_another_gpu_selects_it_for_the_block(two_gpus):
    with tt.cuda.Stream(1) as side:
        assert tt.cuda.current_device() == 1 and tt.cuda.current_stream() == side
    assert tt.cuda.current_device() == 0
    assert tt.cuda.current_stream(1) == tt.cuda.default_stream(1)


def test_events_time_the_work_between_them():
    start, end, plain = tt.cuda.Event(True), tt.cuda.Event(True), tt.cuda.Event()
    assert plain.query() and plain.device is None
    start.record()
    tt.ones(1000, device="cuda").sum()
    end.record()
    plain.record()
    end.synchronize()
    assert start.elapsed_time(end) > 0
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(plain)


@emulator_only
def test_a_recorded_block_is_kept_until_its_stream_is_done(monkeypatch):
    gpu = tt.devices.get_backend("cuda").gpu
    x = tt.empty(1024, dtype=tt.uint8, device="cuda")
    x.record_stream(tt.cuda.Stream())
    held = tt.cuda.memory_allocated()
    with monkeypatch.context() as patch:
        patch.setattr(gpu, "is_event_done", lambda event: False)
        del x
        assert tt.cuda.memory_allocated() == held
    assert tt.cuda.memory_allocated() == held - 1024


@pytest.mark.parametrize("seed", [tt.manual_seed, tt.cuda.manual_seed, tt.cuda.manual_seed_all])
def test_a_seed_repeats_the_numbers(seed):
    runs = []
    for number in (5, 5, 6):
        seed(number)
        assert tt.cuda.initial_seed() == number
        runs.append([tt.rand(4, device="cuda").tolist() for _ in range(2)])
    assert runs[0] == runs[1] != runs[2] and runs[0][0] != runs[0][1]


def test_each_gpu_has_its_own_generator(two_gpus):
    tt.manual_seed(3)
    state = tt.get_rng_state()
    assert tt.rand(4, device="cuda:0").tolist() == tt.rand(4, device="cuda:1").tolist()
    assert tt.equal(state, tt.get_rng_state())
    tt.cuda.manual_seed(4)
    assert [generator.initial_seed() for generator in tt.cuda.default_generators][:2] == [4, 3]


def test_states_restore_and_fork():
    states = tt.cuda.get_rng_state_all()
    expected = tt.randn(3, device="cuda").tolist()
    tt.cuda.set_rng_state_all(states)
    for devices in (None, [0]):
        with tt.random.fork_rng(devices):
            tt.manual_seed(1)
            tt.randn(3, device="cuda")
    assert tt.equal(tt.cuda.get_rng_state(), states[0])
    assert tt.randn(3, device="cuda").tolist() == expected


def test_a_generator_serves_only_its_kind_of_device():
    own = tt.Generator("cuda").manual_seed(1)
    twin = own.clone_state()
    assert isinstance(own, tt.Generator) and own.device.type == "cuda"
    draws = [tt.rand(3, device="cuda", generator=one).tolist() for one in (own, twin)]
    assert draws[0] == draws[1] and own.get_offset() == 4
    with pytest.raises(RuntimeError, match="generator for cuda cannot fill a tensor on cpu"):
        tt.rand(3, generator=own)
    with pytest.raises(RuntimeError, match="generator for cpu cannot fill a tensor on cuda:0"):
        tt.rand(3, device="cuda", generator=tt.Generator())
    with pytest.raises(RuntimeError, match="16 bytes"):
        own.set_state(tt.get_rng_state())


def test_the_tf32_switch_reaches_cublas():
    x, matmul = tt.full((256, 256), 1 + 2**-13, device="cuda"), tt.backends.cuda.matmul
    identity = tt.eye(256, device="cuda")
    assert not matmul.allow_tf32 and tt.equal(x @ identity, x)
    matmul.allow_tf32 = True
    try:
        assert tt.get_float32_matmul_precision() == "high" and matmul.fp32_precision == "tf32"
        assert not tt.cuda.is_tf32_supported() or (x @ identity)[0, 0].item() == 1
    finally:
        tt.set_float32_matmul_precision("highest")
    assert not matmul.allow_tf32


def test_autocast_and_the_scaler_train_in_float16():
    model, scaler = tt.nn.Linear(4, 2).cuda(), tt.cuda.amp.GradScaler(init_scale=4.0)
    optimizer, before = tt.optim.SGD(model.parameters(), 0.5), model.bias.tolist()
    with tt.cuda.amp.autocast():
        result = model(tt.ones(1, 4, device="cuda"))
    scaler.scale(result.sum()).backward()
    scaler.step(optimizer)
    assert result.dtype is tt.float16
    assert model.bias.tolist() == pytest.approx([value - 0.5 for value in before], abs=1e-6)
