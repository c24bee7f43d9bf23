"""Sample calls: small descriptions of arguments, and the PyTorch tensors that they stand for."""

import copy
import math

import numpy as np
import torch

from tests.harness.bridge import map_leaves

LAYOUTS = ("permuted", "sliced", "channels_last", "mixed", "expanded")


class T:
    """A tensor of random values. Unless `dtype` fixes one, it takes each dtype under test."""

    def __init__(
        self,
        *shape,
        low=None,
        high=None,
        dtype=None,
        grad=True,
        nonzero=False,
        distinct=False,
        layout=None,
    ):
        self.shape, self.low, self.high = shape, low, high
        self.dtype, self.grad, self.layout = dtype, grad, layout
        self.nonzero, self.distinct = nonzero, distinct

    def __repr__(self):
        fixed = f" {self.dtype}" if self.dtype else ""
        return f"{type(self).__name__}({', '.join(map(str, self.shape))}{fixed})"

    def draw(self, random, dtype):
        if dtype == torch.bool:
            return (random.random(self.shape) < 0.5) | self.nonzero
        if dtype.is_complex:
            return self._draw_floats(random) + 1j * self._draw_floats(random)
        if dtype.is_floating_point:
            return self._draw_floats(random)
        return self._draw_integers(random, dtype)

    def _range(self, reach):
        low = self.low if self.low is not None else min(-reach, (self.high or 0) - reach)
        return low, self.high if self.high is not None else max(reach, low + reach)

    def _draw_floats(self, random):
        low, high = self._range(2)
        if self.distinct:
            count = math.prod(self.shape)
            values = low + (random.permutation(count) + 0.4) * (high - low) / max(count, 1)
            values = values.reshape(self.shape)
        else:
            values = random.uniform(low, high, self.shape)
        return np.where(abs(values) < 0.25, high, values) if self.nonzero else values

    def _draw_integers(self, random, dtype):
        low, high = self._range(9)
        low = max(math.ceil(low), torch.iinfo(dtype).min)
        if self.distinct:
            return low + random.permutation(math.prod(self.shape)).reshape(self.shape)
        values = random.integers(low, max(low, math.floor(high)), self.shape, endpoint=True)
        return np.where(values == 0, 1, values) if self.nonzero else values


class Index(T):
    """Integers in `range(low, high)`. With `unique`, none repeats along the dimension `dim`."""

    def __init__(self, *shape, high, low=0, unique=False, dim=-1, dtype=torch.int64):
        super().__init__(*shape, low=low, high=high, dtype=dtype, distinct=unique)
        self.dim = dim

    def draw(self, random, dtype):
        if not self.distinct or not self.shape:
            return random.integers(self.low, self.high, self.shape)
        shape = list(self.shape)
        shape[self.dim] = self.high - self.low
        shuffled = random.random(shape).argsort(self.dim)
        return self.low + shuffled.take(np.arange(self.shape[self.dim]), self.dim)


class Mask(T):
    """Random booleans."""

    def __init__(self, *shape):
        super().__init__(*shape, dtype=torch.bool)


class Values(T):
    """The given nested list. For a dtype that has no NaN or infinity, they become 0 and ±100."""

    def __init__(self, data, *, dtype=None, grad=True):
        self.data = np.array(data)
        super().__init__(*self.data.shape, dtype=dtype, grad=grad)

    def draw(self, random, dtype):
        values = np.resize(self.data, self.shape)
        if values.dtype.kind == "c" and not dtype.is_complex:
            values = values.real
        if values.dtype.kind == "f" and not (dtype.is_floating_point or dtype.is_complex):
            return np.nan_to_num(values, posinf=100, neginf=-100).clip(-2e9, 2e9).astype(np.int64)
        return values


def lay_out(tensor, layout):
    """The same shape in another arrangement of memory. Only "expanded" changes the values."""
    rank = tensor.dim()
    if layout == "channels_last" and rank in (4, 5):
        order = torch.channels_last if rank == 4 else torch.channels_last_3d
        return tensor.contiguous(memory_format=order)
    if layout == "permuted":
        backwards = tuple(reversed(range(rank)))
        return tensor.permute(backwards).contiguous().permute(backwards).detach()
    if layout == "sliced":
        room = tensor.new_ones([*tensor.shape[:-1], 2 * tensor.shape[-1] + 3] if rank else [2])
        return (room[..., 3::2] if rank else room[1]).copy_(tensor).detach()
    if layout == "expanded" and rank:
        return tensor[:1].expand(tensor.shape).detach()
    return tensor


class Call:
    """The arguments of one call. `specs` lists the tensors among them, as `tensors_in` would."""

    def __init__(self, args, kwargs):
        self.args, self.kwargs, self.specs = args, kwargs, []
        map_leaves(lambda value: isinstance(value, T) and self.specs.append(value), (args, kwargs))

    def __repr__(self):
        named = [f"{name}={value!r}" for name, value in self.kwargs.items()]
        return f"call({', '.join([*map(repr, self.args), *named])})"

    def _replace(self, function):
        both = self.args, self.kwargs
        return map_leaves(lambda value: function(value) if isinstance(value, T) else value, both)

    def build(self, dtype=torch.float32, layout=None, seed=0):
        """`(args, kwargs)` for PyTorch, with the same values every time."""
        random = np.random.default_rng(seed)

        def tensor(spec):
            own_dtype, own_layout = spec.dtype or dtype, spec.layout or layout
            if own_layout == "mixed":
                own_layout = "permuted" if spec is self.specs[0] else None
            if own_layout == "expanded" and (spec.distinct or isinstance(spec, Values)):
                own_layout = None
            values = torch.from_numpy(np.array(spec.draw(random, own_dtype)))
            return lay_out(torch.empty(spec.shape, dtype=own_dtype).copy_(values), own_layout)

        return self._replace(tensor)

    def _reshaped(self, new_shape):
        def reshape(spec):
            spec = copy.copy(spec)
            spec.shape = new_shape(spec.shape)
            return spec

        return Call(*self._replace(reshape))

    def emptied(self):
        """Calls in which the first tensor's first or last size has become 0 wherever it occurs."""
        first = self.specs[0].shape if self.specs else ()
        return [
            self._reshaped(lambda shape, gone=gone: tuple(0 if n == gone else n for n in shape))
            for gone in sorted({*first[:1], *first[-1:]} - {0, 1})
        ]

    def as_scalars(self):
        """The call with every tensor 0-d."""
        return self._reshaped(lambda shape: ())


def call(*args, **kwargs):
    """A sample: the arguments as the operator gets them, with specs in place of tensors."""
    return Call(args, kwargs)
