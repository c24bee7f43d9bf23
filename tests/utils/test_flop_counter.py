"""The counts are those of PyTorch's counter."""

import pytest
import torch
import torch.utils.flop_counter

import tinytensor as tt


def counts(lib, backward):
    nn = lib.nn
    head = nn.Sequential(nn.Flatten(), nn.Linear(6 * 4 * 4, 5))
    model = nn.Sequential(nn.Conv2d(4, 6, 3), nn.ReLU(), head)
    x = lib.ones(2, 4, 6, 6, requires_grad=True)
    with lib.utils.flop_counter.FlopCounterMode(display=False) as counter:
        scores = model(x)
        loss = lib.einsum("bi,bj->ij", scores, scores).sum()
        if backward:
            loss.backward()
    by_module = {name: sum(part.values()) for name, part in counter.get_flop_counts().items()}
    return counter.get_total_flops() if backward else by_module


@pytest.mark.parametrize("backward", [False, True])
def test_layers_count_as_in_pytorch(backward):
    assert counts(tt, backward) == counts(torch, backward)


def test_attention_is_two_products_and_the_table_is_printed(capsys):
    query, key = tt.ones(1, 2, 3, 4), tt.ones(1, 2, 5, 4)
    with tt.utils.flop_counter.FlopCounterMode():
        tt.nn.functional.scaled_dot_product_attention(query, key, key)
    assert capsys.readouterr().out.split() == ["Global", str(2 * 2 * 2 * 3 * 5 * 4)]
