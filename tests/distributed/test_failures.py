"""A rank that fails ends the job with a message. A job that hung would fail by its time limit."""

import pytest

from tests.distributed.jobs import job, needs_mpi, run, script

pytestmark = needs_mpi

PROGRAM = """
import datetime, os, sys, time
import tinytensor as torch
import tinytensor.distributed as dist

if os.environ["PMI_RANK"] == "1":
    {early}
dist.init_process_group("gloo")
try:
    if dist.get_rank() == 1:
        {late}
    {other}
    print("went on")
finally:
    dist.destroy_process_group()
"""


def program(early="pass", late="pass", other="dist.all_reduce(torch.ones(2))"):
    return PROGRAM.format(early=early, late=late, other=other)


SLEEP = "time.sleep(1000)"
CASES = {
    "an exception": (program(late="1 / 0", other=SLEEP), "rank 1 of 2 failed with ZeroDivision"),
    "an early exception": (program(early="import no_such"), "No module named 'no_such'"),
    "a kill": (program(late="os.kill(os.getpid(), 9)"), "Killed"),
    "an exit status": (program(late="sys.exit(3)", other=SLEEP), "rank 1 of 2 has ended after a"),
    "a timeout": (
        program(late=SLEEP, other="dist.barrier(timeout=datetime.timedelta(seconds=0.1))"),
        "barrier: timed out after 0.1 s",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_one_rank_ends_the_job(case, tmp_path):
    source, message = CASES[case]
    done = run(2, tmp_path, source)
    assert message in done.stderr and "went on" not in done.stdout
    assert done.returncode != 0 or case == "a kill"  # this launcher's status ignores signals


@pytest.mark.parametrize("call", ["all_reduce(torch.ones(2))", "recv(torch.ones(2))"])
def test_nobody_waits_for_a_rank_that_has_ended(call, tmp_path):
    done = job(2, script(tmp_path, program(late="sys.exit()", other=f"dist.{call}")))
    assert "rank 1 has ended without making this call" in done.stderr and done.returncode


def test_the_start_of_mpi_has_a_timeout_too(tmp_path):
    source = program(early="sys.exit(1)").replace('"gloo"', "timeout=datetime.timedelta(0, 0.5)")
    done = job(2, script(tmp_path, source))
    assert "Timeout" in done.stderr and "init_process_group" in done.stderr and done.returncode


def test_an_exception_before_mpi_starts_ends_the_job_without_the_run_command(tmp_path):
    done = job(2, script(tmp_path, program(early="print('\\u2588'); 1 / 0")))
    assert "rank 1 of 2 failed with ZeroDivisionError" in done.stderr and done.returncode
    assert done.stdout == "\\u2588\n"  # this launcher carries only ASCII
