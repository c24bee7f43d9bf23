import torch
from safetensors.torch import load_file, save_file

from tests.compat.support import run

NAMES = ["float8_e4m3fn", "float8_e5m2", "uint16", "uint32", "uint64"]


def test_float8_and_unsigned_tensors_go_both_ways(tmp_path):
    sent = {name: torch.tensor([[1, 3], [12, 0]]).to(getattr(torch, name)) for name in NAMES}
    save_file(sent, tmp_path / "sent")
    source = """
        import sys
        from safetensors.torch import load_file, save_file

        tensors = load_file(sys.argv[1])
        save_file({name: x.t().contiguous() for name, x in tensors.items()}, sys.argv[2])
    """
    run(tmp_path, source, tmp_path / "sent", tmp_path / "returned")
    returned = {name: (x.dtype, x.tolist()) for name, x in load_file(tmp_path / "returned").items()}
    assert returned == {name: (x.dtype, x.t().tolist()) for name, x in sent.items()}
