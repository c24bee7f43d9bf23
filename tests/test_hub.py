"""Weights are fetched once, checked, and never left half written."""

import hashlib

import pytest
import torch

import tinytensor as tt


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A checkpoint from PyTorch, whose name has the start of its hash."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    torch.save({"weight": torch.arange(3.0)}, tmp_path / "model.pth")
    digest = hashlib.sha256((tmp_path / "model.pth").read_bytes()).hexdigest()
    return (tmp_path / "model.pth").rename(tmp_path / f"model-{digest[:8]}.pth")


def test_the_second_load_comes_from_pytorch_s_cache_folder(published):
    url = published.as_uri()
    first = tt.hub.load_state_dict_from_url(url, check_hash=True, progress=False)
    published.unlink()
    second = tt.utils.model_zoo.load_url(url)
    assert first["weight"].tolist() == second["weight"].tolist() == [0, 1, 2]
    assert torch.hub.load_state_dict_from_url(url)["weight"].tolist() == [0, 1, 2]


def test_a_wrong_hash_leaves_the_old_file_alone(published, tmp_path):
    target = tmp_path / "kept" / "model.pth"
    target.parent.mkdir()
    target.write_text("old")
    with pytest.raises(RuntimeError, match="SHA-256"):
        tt.hub.download_url_to_file(published.as_uri(), target, "0123abcd", progress=False)
    assert [file.read_text() for file in target.parent.iterdir()] == ["old"]
