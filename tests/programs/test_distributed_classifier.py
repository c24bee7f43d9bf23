from tests.distributed.jobs import ROOT, job, needs_mpi
from tests.programs.test_image_classifier import folder  # noqa: F401 (a fixture)


@needs_mpi
def test_it_learns_on_two_ranks_and_resumes_on_one(folder):  # noqa: F811
    words = [ROOT / "examples/distributed_classifier.py", folder, "--checkpoint", folder / "run.pt"]
    first = job(2, *words, "--epochs", 12)
    assert first.stdout.endswith("epoch 12  ranks 2  accuracy 100.00%\n"), first.stderr
    assert job(None, *words, "--epochs", 13).stdout == "epoch 13  ranks 1  accuracy 100.00%\n"
