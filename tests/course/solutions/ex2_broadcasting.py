import itertools


def broadcast_shape(first, second):
    result = []
    for one, two in itertools.zip_longest(reversed(first), reversed(second), fillvalue=1):
        if one != two and 1 not in (one, two):
            raise ValueError(f"{first} and {second} do not broadcast")
        result.append(two if one == 1 else one)
    return tuple(reversed(result))


def broadcast_strides(shape, strides, target):
    own = [0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)]
    return (0,) * (len(target) - len(shape)) + tuple(own)


def simplify(sizes, operands):
    dims = [dim for dim, size in enumerate(sizes) if size != 1]
    dims.sort(key=lambda dim: -operands[0][dim])
    kept, lengths = [], []  # for each loop, the dimension whose strides it has, and its length
    for dim in dims:
        if kept and all(strides[kept[-1]] == strides[dim] * sizes[dim] for strides in operands):
            kept[-1] = dim
            lengths[-1] *= sizes[dim]
        else:
            kept.append(dim)
            lengths.append(sizes[dim])
    return tuple(lengths), [tuple(strides[dim] for dim in kept) for strides in operands]


def unbroadcast(grad, shape):
    while grad.ndim > len(shape):
        grad = grad.sum(0)
    for dim, size in enumerate(shape):
        if size == 1:
            grad = grad.sum(dim, keepdim=True)
    return grad


def squared_distances(points, centres):
    squares = points.square().sum(1, keepdim=True) + centres.square().sum(1)
    return (squares - 2 * points @ centres.T).clamp(min=0)
