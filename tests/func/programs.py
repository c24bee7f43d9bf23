"""Evaluates an expression in either library, with the transforms and a few tensors at hand."""

from tests.harness.programs import check_program, check_refused


def evaluate(lib, text):
    """Statements are separated by `; `, and the last is the result."""
    generator = lib.Generator().manual_seed(1)

    def noise(*shape):
        return lib.rand(shape, generator=generator, dtype=lib.float64) + 0.5

    names = {name: getattr(lib.func, name) for name in lib.func.__all__}
    names |= {"lib": lib, "F": lib.nn.functional, "ad": lib.autograd.forward_ad}
    names |= {"s": noise(), "v": noise(3), "u": noise(3), "m": noise(4, 3), "t": noise(2, 4, 3)}
    names |= {"w": noise(3).requires_grad_(), "ids": lib.tensor([2, 0, 1, 2])}
    names |= {function.__name__: function(lib) for function in (smooth, written)}
    *statements, result = text.split("; ")
    exec("\n".join(statements), names)
    return eval(result, names)


def smooth(lib):
    return lambda x: (x.sin() * x.cumsum(-1)).tanh() * x.var()


def written(lib):
    """Writes through views, and reads through their siblings."""

    def function(x):
        y = x * x
        head, everything = y[:2], y.view(3, 1).expand(3, 2)
        y[1:].mul_(x[:2]).add_(x[1:].exp())
        head[0] = x.sum()
        out = x.new_zeros(2, 3)
        out[0], out[1, 1:] = y, head
        out.t_()
        out += everything
        return out.prod(1)

    return function


def check(text, tolerance=100):
    check_program(lambda lib: evaluate(lib, text), tolerance)


def refused(text):
    check_refused(lambda lib: evaluate(lib, text))
