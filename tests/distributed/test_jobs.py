"""Jobs that go well. The checks themselves are in ranks/."""

import sys

import pytest

from tests.distributed.jobs import check_all, job, needs_mpi, run, script

pytestmark = needs_mpi


def test_collectives_on_three_ranks():
    assert check_all(3, "collectives").stderr == ""


@pytest.mark.parametrize("ranks", [2, 3])
def test_training_equals_one_process_on_the_joined_batch(ranks, tmp_path):
    assert check_all(ranks, "training", tmp_path).stderr == ""


@pytest.mark.skipif(sys.platform != "linux", reason="the emulator needs Linux")
def test_collectives_between_emulated_gpus():
    check_all(2, "gpus")


def test_a_script_that_imports_tinytensor_needs_no_run_command(tmp_path):
    source = """
        import os, subprocess, sys
        import tinytensor as tt
        from tinytensor import distributed as dist

        assert "mpi4py" not in sys.modules
        tt.set_num_threads(3)
        dist.init_process_group()
        dist.all_reduce(total := tt.tensor(int(os.environ["LOCAL_RANK"]) + 1))
        if dist.get_rank() == 0:  # its child has the launcher's variables, and is not a rank
            child = "from tinytensor import _launch; print(_launch.has_peers())"
            print(total.item(), tt.get_num_threads(), flush=True)
            subprocess.run([sys.executable, "-c", child], check=True)
    """
    done = job(2, script(tmp_path, source))
    assert (done.returncode, done.stdout.split()) == (0, ["3", "3", "False"]), done.stderr


@pytest.mark.skipif("not config.option.large", reason="fills 4.5 GB")
def test_more_than_two_billion_elements(tmp_path):
    source = """
        import torch, torch.distributed as dist

        dist.init_process_group()
        rank, x = dist.get_rank(), torch.ones(2**31 + 10, dtype=torch.uint8)
        dist.all_reduce(x)
        assert x.min() == x.max() == 2
        dist.broadcast(x.fill_(rank), 1)
        assert x.min() == 1
        dist.recv(x) if rank else dist.send(x.fill_(5), 1)
        assert x.min() == 5
    """
    done = run(2, tmp_path, source)
    assert done.returncode == 0, done.stderr
