import pytest

import tinytensor
from tinytensor import Tensor, _overrides


class Image(Tensor):
    pass


class Photo(Image):
    pass


class Sound(Tensor):
    pass


class Plain(Tensor):
    __torch_function__ = _overrides.disabled


def test_results_keep_the_most_derived_class():
    image, photo, ones = Image([1, 2]), Photo([3, 4]), tinytensor.ones(2)
    kept = [image + 1, ones * image, image[0], image.data, image.double(), *image.split(1)]
    kept += [tinytensor.cat([ones, image]), tinytensor.add(ones, other=image), image.max(0).values]
    assert {type(result) for result in kept} == {Image}
    assert type(image + photo) is type(photo + image) is Photo
    assert (image + photo).tolist() == [4, 6]
    assert image.add_(1) is image


def test_unrelated_classes_do_not_mix():
    with pytest.raises(TypeError, match="Image, Sound"):
        Image([1]) + Sound([1])


def test_a_class_that_opts_out_gives_plain_tensors():
    plain = Plain([1, 2])
    assert type(plain + 1) is type(plain.data) is Tensor
    assert type(plain + Image([1, 2])) is Image


def test_an_override_sees_the_call_and_not_its_insides():
    calls = []

    class Logged(Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            calls.append((func, types, kwargs))
            return super().__torch_function__(func, types, args, kwargs)

    result = tinytensor.nn.functional.dropout(Logged([1, 2]), p=0.5)
    assert type(result) is Logged
    assert calls == [(tinytensor.nn.functional.dropout, (Logged,), {"p": 0.5})]


def test_any_class_can_take_over_an_operator():
    class Symbol:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return func.__name__ if func is not tinytensor.neg else NotImplemented

    assert tinytensor.cat([tinytensor.ones(1), Symbol()]) == "cat"
    assert tinytensor.ones(1) * Symbol() == "mul"
    with pytest.raises(TypeError, match="declined"):
        tinytensor.neg(Symbol())


def test_overrides_are_back_on_after_an_error():
    with pytest.raises(RuntimeError):
        Image([1, 2]) + Image([1, 2, 3])
    assert type(-Image([1])) is Image


def test_gradients_flow_through_a_change_of_class():
    leaf = tinytensor.tensor([1.0, 2.0], requires_grad=True)
    image = leaf.as_subclass(Image)
    result = image * image
    result.mul_(3).sum().backward()
    assert leaf.grad.tolist() == [6, 12]
    assert type(image.as_subclass(Tensor)) is Tensor


def test_make_subclass_gives_a_leaf_over_the_same_memory():
    source = tinytensor.ones(2, requires_grad=True) * 2
    image = Tensor._make_subclass(Image, source, True)
    assert (type(image), image.is_leaf, image.data_ptr()) == (Image, True, source.data_ptr())
    (image * 3).sum().backward()
    assert image.grad.tolist() == [3, 3]
    with pytest.raises(TypeError, match="subclass"):
        source.as_subclass(dict)
