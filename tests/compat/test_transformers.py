"""Unedited transformers, with a pretrained model from the hub, gives what it does on PyTorch."""

import json
import os

import numpy as np
import pytest

from tests.compat.support import python

PROGRAM = """
import json
import torch
from transformers import AutoModel, AutoTokenizer

name = "sentence-transformers/all-MiniLM-L6-v2"
model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
sentences = ["A cat sits on the mat.", "Shares fell sharply on Monday after the report."]
batch = tokenizer(sentences, padding=True, return_tensors="pt")

def embed():
    mask = batch.attention_mask.unsqueeze(-1)
    return torch.nn.functional.normalize((model(**batch).last_hidden_state * mask).sum(1))

embeddings, likenesses = embed().tolist(), []
torch.manual_seed(0)
optimizer = torch.optim.AdamW(model.train().parameters(), 1e-4)
for step in range(3):
    likeness = torch.dot(*embed())
    optimizer.zero_grad()
    (-likeness).backward()
    optimizer.step()
    likenesses.append(likeness.item())
print(json.dumps([torch.nn.__name__, embeddings, likenesses]))
"""


@pytest.mark.skipif(os.environ.get("HF_HUB_OFFLINE") == "1", reason="downloads a 90 MB model")
def test_embeddings_and_fine_tuning(tmp_path):
    (script := tmp_path / "embed.py").write_text(PROGRAM)
    ours = json.loads(python("-m", "tinytensor", "run", script).stdout)
    theirs = json.loads(python(script).stdout)
    assert (ours[0], theirs[0]) == ("tinytensor.nn", "torch.nn")
    np.testing.assert_allclose(ours[1], theirs[1], rtol=0, atol=1e-5)
    np.testing.assert_allclose(ours[2], theirs[2], rtol=0, atol=1e-3)
    assert ours[2][0] < ours[2][2]
