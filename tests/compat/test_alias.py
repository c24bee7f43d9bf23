"""`as_torch()` and `python -m tinytensor run`."""

import multiprocessing

import pytest

import tinytensor as tt
from tests.compat.support import python, run


def test_it_refuses_once_pytorch_is_imported():
    with pytest.raises(RuntimeError, match="PyTorch is imported already"):
        tt.as_torch()


def test_nothing_is_aliased_until_it_is_asked_for():
    code = "import sys, tinytensor; tinytensor.jit, tinytensor.nn; print('torch' in sys.modules)"
    assert python("-c", code).stdout.split() == ["False"]


def test_every_way_of_importing_gives_our_own_objects(tmp_path):
    source = """
        import importlib.metadata, importlib.util, sys
        import torch, torch.nn.functional as F, torch.fx.node
        from torch.nn.modules.linear import Linear
        from torch.utils.data.dataloader import DataLoader
        from torch.nn.utils.weight_norm import WeightNorm
        import tinytensor

        assert tinytensor.as_torch() is torch and torch.nn is tinytensor.nn
        assert F is tinytensor.nn.functional and Linear is tinytensor.nn.Linear
        everything = {}
        exec("from torch import *", everything)
        assert everything["einsum"] is tinytensor.einsum and torch.fx.node is tinytensor.fx.node
        assert callable(torch.nn.utils.weight_norm)
        assert torch.nn.__spec__.name == "tinytensor.nn" and importlib.util.find_spec("torch")
        assert importlib.util.find_spec("torch.no_such_part") is None
        assert not hasattr(torch, "no_such_name") and not hasattr(torch.jit, "no_such_name")
        assert importlib.metadata.version("torch") == torch.__version__ > "2.9"
        print(type(torch.ones(1)), any("/torch/" in (getattr(module, "__file__", "") or "")
                                       for module in list(sys.modules.values())))
    """
    assert run(tmp_path, source).stdout.strip() == "<class 'torch.Tensor'> False"


def test_a_script_sees_what_python_would_give_it(tmp_path):
    (tmp_path / "neighbour.py").write_text("VALUE = 7")
    source = """
        import atexit, pickle, sys, neighbour
        class Settings: pass
        atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Settings()))).__name__))
        print(__name__, __file__ == sys.argv[0], sys.argv[1:], neighbour.VALUE)
        sys.exit(3)
    """
    done = run(tmp_path, source, "--help", "--", "-m", status=3)
    assert done.stdout == "__main__ True ['--help', '--', '-m'] 7\nSettings\n"


def test_a_module_runs_from_the_current_folder(tmp_path):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool" / "__main__.py").write_text(
        "import sys, torch; print(torch.ones(2).sum().item(), sys.argv[1:])"
    )
    done = python("-m", "tinytensor", "run", "-m", "tool", "-h", cwd=tmp_path)
    assert done.stdout == "2.0 ['-h']\n"


def test_a_traceback_starts_in_the_program(tmp_path):
    lines = run(tmp_path, "1 / 0", status=1).stderr.splitlines()
    assert "program.py" in lines[1] and lines[-1].startswith("ZeroDivisionError")


def test_a_missing_script_is_named(tmp_path):
    done = python("-m", "tinytensor", "run", tmp_path / "absent.py", status=1)
    assert "cannot open" in done.stderr and "absent.py" in done.stderr


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_the_alias_reaches_workers(tmp_path, method):
    source = """
        import multiprocessing, sys, torch

        def work(x):
            return torch.nn.__name__, x * 2

        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
                print(*pool.apply(work, (torch.ones(1),)))
    """
    assert run(tmp_path, source, method).stdout == "tinytensor.nn tensor([2.])\n"


def test_names_that_load_lazily_are_in_their_module_s_dict(tmp_path):
    source = """
        import torch
        found = [vars(torch)["einsum"], vars(torch.nn.functional)["interpolate"]]
        found += [torch.optim.__dict__["RMSprop"], torch.distributions.__dict__["Beta"]]
        found += [torch.nn.__dict__["DataParallel"], torch.optim.lr_scheduler.__dict__["StepLR"]]
        print(*(item.__name__ for item in found), torch.__dict__["float32"])
    """
    wanted = "einsum interpolate RMSprop Beta DataParallel StepLR torch.float32\n"
    assert run(tmp_path, source).stdout == wanted
