"""Nested tensors keep their lengths on the host and their values on the GPU."""

import tinytensor as tt


def test_a_ragged_batch_gives_what_the_cpu_gives():
    found = []
    parts = [tt.randn(3, 4), tt.randn(1, 4)]
    for device in ("cpu", "cuda"):
        x = tt.nested.nested_tensor(parts, layout=tt.jagged).to(device).requires_grad_()
        y = x.softmax(1) * x.sum(1, keepdim=True)
        y.to_padded_tensor(0).square().sum().backward()
        assert x.grad.offsets().device == x.device
        found.append((y.cpu(), x.grad.cpu()))
    tt.testing.assert_close(*found)
