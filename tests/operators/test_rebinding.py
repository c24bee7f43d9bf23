import pytest

import tinytensor


def test_data_shares_memory_but_not_the_version():
    weight = tinytensor.ones(2, requires_grad=True)
    square = weight * weight
    weight.data.mul_(3)
    assert not weight.data.requires_grad
    square.sum().backward()
    assert weight.grad.tolist() == [6, 6]


def test_assigning_data_changes_the_form_and_keeps_the_leaf():
    weight = tinytensor.ones(2, requires_grad=True)
    (weight * 2).sum().backward()
    weight.data, weight.grad = tinytensor.ones(3, dtype=tinytensor.double, device="reference"), None
    (weight * 2).sum().backward()
    assert (weight.grad.tolist(), weight.grad.dtype) == ([2, 2, 2], tinytensor.double)
    for bad in ([1.0], tinytensor.arange(3)):
        with pytest.raises((TypeError, RuntimeError), match="data"):
            weight.data = bad
    assert weight.tolist() == [1, 1, 1]


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_growing_keeps_the_values_and_the_views(device):
    base = tinytensor.arange(4, device=device)
    view = base[1:]
    base.resize_(5000)[1] = 7
    assert view.tolist() == [7, 2, 3]
    assert base.resize_(2, 2).tolist() == [[0, 7], [2, 3]]


def test_set_views_a_storage_or_a_part_of_itself():
    source = tinytensor.arange(6.0)
    part = tinytensor.empty(0).set_(source.untyped_storage(), 1, (2, 2), (3, 1))
    part.zero_()
    assert source.tolist() == [0, 0, 0, 3, 0, 0]
    address = source.data_ptr()
    assert source.set_(source[3:]).data_ptr() == address + 12


@pytest.mark.parametrize(
    "change",
    [lambda x: x.resize_(1), lambda x: x.set_(tinytensor.zeros(2)), lambda x: x.uniform_()],
)
def test_backward_notices_that_a_saved_tensor_changed(change):
    scale = tinytensor.ones(2)
    product = tinytensor.ones(2, requires_grad=True) * scale
    change(scale)
    with pytest.raises(RuntimeError, match="modified"):
        product.sum().backward()


def test_what_would_corrupt_a_gradient_is_refused():
    result = tinytensor.ones(2, requires_grad=True) * 2
    for change in (
        lambda: result.resize_(3),
        lambda: result.set_(tinytensor.ones(3)),
        lambda: result[:1].detach_(),
    ):
        with pytest.raises(RuntimeError):
            change()
    assert result.tolist() == [2, 2]
    assert result.detach_().is_leaf
    assert not result.requires_grad
