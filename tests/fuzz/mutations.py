"""Spoils the arguments of a valid call, a little at a time, so that many still reach a kernel."""

import dataclasses
import math

import numpy as np

import tinytensor as tt
from tests.harness.bridge import map_leaves
from tinytensor._cext.views import elements_needed

SMALL = (0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 130)
HUGE = (2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**40, 2**60, 2**61, 2**62, 2**63 - 2, 2**63 - 1)
INTS = (*SMALL, -1, -1, -2, -3, -7, *HUGE, -(2**31), -(2**62), 1 - 2**63, -(2**63), 2**63, 2**64)
FLOATS = (0.0, -0.0, 0.5, -1.0, 1.5, 7.0, 1e-30, 5e-324, 2.0**31, 2.0**63, -1e19, 1e38, 1e308)
FLOATS += (math.nan, math.nan, math.inf, -math.inf)
DTYPES = (tt.bool, tt.uint8, tt.int8, tt.int16, tt.int32, tt.int64, tt.float16, tt.bfloat16)
DTYPES += (tt.float32, tt.float64, tt.complex64, tt.complex128)
LAYOUTS = ("permuted", "channels_last", "gaps", "offset", "expanded", "overlapping", "far")
MOST_STORED = 200_000  # elements; a larger tensor is expanded from one


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    """A tensor to be made. Its values repeat to fill the shape."""

    values: np.ndarray
    shape: tuple
    dtype: tt.dtype
    layout: str = "packed"

    def strides(self, random):
        order = list(reversed(range(len(self.shape))))
        if self.layout == "permuted":
            random.shuffle(order)
        elif self.layout == "channels_last" and len(order) > 2:
            order = [1, *order[:-2], 0]
        strides, step = [0] * len(order), 1
        for dim in order:
            step *= random.choice((1, 2)) if self.layout == "gaps" and len(order) < 6 else 1
            strides[dim] = step
            step *= max(self.shape[dim], 1)
            if self.layout == "expanded" and random.random() < 0.5:
                strides[dim] = 0
            elif self.layout == "overlapping":
                strides[dim] = random.randrange(4)
            elif self.layout == "far" and (self.shape[dim] == 1 or 0 in self.shape):
                strides[dim] = random.choice((0, *HUGE))  # a stride that is never taken
        return strides

    def make(self, random):
        """The storage ends with the last element, so that ASan sees a read past it."""
        strides, count = self.strides(random), math.prod(self.shape)
        if count > MOST_STORED:
            strides = [0] * len(strides)
        offset = random.randrange(1, 9) if self.layout in ("offset", "gaps") else 0
        stored = self.filled(elements_needed(self.shape, strides, offset))
        tensor = stored.as_strided(self.shape, strides, offset)
        if self.layout in LAYOUTS[:4] and 0 < count <= MOST_STORED:
            tensor.copy_(self.filled(count).view(self.shape))
        return tensor

    def filled(self, count):
        return tt.from_numpy(np.resize(self.values, count)).to(self.dtype, copy=True)


def planned(arguments):
    """The arguments with a `Plan` for each tensor."""

    def plan(value):
        if not isinstance(value, tt.Tensor):
            return value
        values = value.data.float() if value.dtype is tt.bfloat16 else value.data.clone()
        values = values.numpy().flatten() if value.numel() and value.is_cpu else np.ones(1)
        return Plan(values, tuple(value.shape), value.dtype)

    return map_leaves(plan, arguments)


def leaves_of(value):
    leaves = []
    map_leaves(leaves.append, value)
    return leaves


def any_plan(random):
    shape = tuple(random.choices(SMALL[:9], k=random.randrange(5)))
    return Plan(np.arange(3), shape, random.choice((tt.float32, tt.int64, tt.bool)))


def anything(random):
    """A value that takes no hint from a valid one."""
    return random.choice(
        (
            *random.choices(SMALL, k=2),
            *random.choices(INTS, k=3),
            random.choice(FLOATS),
            random.choice(DTYPES),
            random.choices(INTS, k=random.randrange(4)),
            random.choices(SMALL, k=random.randrange(4)),
            any_plan(random),
            any_plan(random),
            random.choice((None, True, False, 1j, "mean", ..., [None], [[1], 2], [1] * 65)),
        )
    )


def spoil_shape(shape, random):
    shape, place = list(shape), random.randrange(len(shape) + 1)
    kind = random.random()
    if kind < 0.15 or not shape:
        shape[place:place] = random.choice(([0], [1], [1], [2], [3], [1] * (64 - len(shape))))
    elif kind < 0.3:
        del shape[place - 1]
    elif kind < 0.5:
        shape[place - 1] = max(0, shape[place - 1] + random.choice((-1, 1)))
    elif kind < 0.92:
        shape[place - 1] = random.choice(SMALL)
    else:
        shape[random.randrange(len(shape))] = random.choice((0, 0, 0, 1))
        shape[place - 1] = random.choice(HUGE)
    return tuple(shape)


def spoil_values(values, random):
    if values.dtype.kind in "fc":
        values, extreme = values.astype(np.result_type(values, np.float64)), random.choice(FLOATS)
    else:
        values, extreme = values.astype(np.int64), random.choice(INTS[:-2])
    values[random.choice((slice(None), 0, -1, random.randrange(len(values))))] = extreme
    return values


def spoil_plan(plan, random):
    change = random.choice(
        (
            {"shape": spoil_shape(plan.shape, random)},
            {"shape": spoil_shape(plan.shape, random)},
            {"values": spoil_values(plan.values, random)},
            {"values": spoil_values(plan.values, random)},
            {"layout": random.choice(LAYOUTS)},
            {"dtype": random.choice(DTYPES)},
        )
    )
    return dataclasses.replace(plan, **change)


def spoil(value, random):
    """Another value, usually of the same kind."""
    if value is None or random.random() < 0.06:
        return anything(random)
    if isinstance(value, Plan):
        return spoil_plan(value, random)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return random.choice((value - 1, value + 1, *random.choices(INTS, k=6)))
    if isinstance(value, float):
        return random.choice(FLOATS)
    if isinstance(value, tt.dtype):
        return random.choice(DTYPES)
    if isinstance(value, slice):
        return slice(*(random.choice((None, random.choice(INTS))) for _ in range(3)))
    if type(value) in (list, tuple) and value:
        items, place, kind = list(value), random.randrange(len(value)), random.random()
        if kind < 0.2:
            items[place : place + 1] = [items[place]] * random.choice((0, 2))
        elif kind < 0.4:
            items = [spoil(items[place], random)] * len(items)
        else:
            items[place] = spoil(items[place], random)
        return type(value)(items)
    return anything(random)


def spoil_together(arguments, random):
    """One change to every argument that it suits, which keeps them consistent with each other."""
    plans = [leaf for leaf in leaves_of(arguments) if isinstance(leaf, Plan)]
    if not plans:
        return arguments
    model, kind = random.choice(plans), random.random()
    old = random.choice(model.shape or (None,))
    new = random.choice(HUGE if random.random() < 0.06 else SMALL)
    dtype, ints_too = random.choice(DTYPES), random.random() < 0.5

    def change(value):
        if not isinstance(value, Plan):
            return new if kind < 0.6 and ints_too and type(value) is int and value == old else value
        if kind < 0.6:
            shape = tuple(new if size == old else size for size in value.shape)
            return dataclasses.replace(value, shape=shape)
        if kind < 0.8:
            return dataclasses.replace(value, layout=random.choice(LAYOUTS))
        return dataclasses.replace(value, dtype=dtype) if value.dtype is model.dtype else value

    return map_leaves(change, arguments)


def spoil_call(args, kwargs, defaults, random):
    """New `(args, kwargs)`. `defaults` are those of the parameters that the call leaves out."""
    args, kwargs = list(args), dict(kwargs)
    for _ in range(random.choice((1, 1, 2, 2, 3, 4))):
        places = [*range(len(args)), *kwargs]
        if random.random() < 0.35:
            args, kwargs = spoil_together((args, kwargs), random)
        elif defaults and (not places or random.random() < 0.25):
            name = random.choice(list(defaults))
            kwargs[name] = spoil(defaults[name], random)
        elif places:
            place = random.choice(places)
            holder = args if isinstance(place, int) else kwargs
            holder[place] = spoil(holder[place], random)
    return args, kwargs
