"""Binds a call to an operator's parameters, and checks each argument against its annotation.

An operator's body gets every argument by position and in one normal form, so that it checks no
types itself. `KINDS` lists the annotations that have a meaning; each may end in `| None`.
"""

cimport cython
from cpython.number cimport PyNumber_Index
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

from tinytensor._cext.dtypes cimport COMPLEX, DType, FLOATING
from tinytensor._cext.tensor cimport TensorBase, needs_grad

import inspect
import types
import warnings

import numpy

from tinytensor._cext import dtypes


cdef enum:
    ANYTHING, TENSOR, OPERAND, NUMBER, FLOAT, INT, INTS, FLAG, STRICT, TENSORS, DTYPE
    OPTIONAL = 16

KINDS = {
    "Tensor": TENSOR,
    "Operand": OPERAND,  # a tensor or a Python number
    "Number": NUMBER,  # a Python number; NumPy scalars and 0-d tensors become one
    "float": FLOAT,  # the same, but not complex
    "int": INT,
    "Ints": INTS,  # a tuple of ints, from one int, a sequence, or loose arguments: view(2, 3)
    "bool": FLAG,  # True or False, also from an int
    "StrictBool": STRICT,  # not from an int, which may be meant as a dimension: sum(0, 1)
    "Sequence[Tensor]": TENSORS,  # a tuple of tensors
    "DType": DTYPE,  # Python's bool, int, float and complex stand for the widest of their kind
}
cdef dict EXPECTED = {
    TENSOR: "a tensor", OPERAND: "a tensor or a number", NUMBER: "a number", INT: "an int",
    FLOAT: "a real number", INTS: "a sequence of ints", TENSORS: "a sequence of tensors",
    DTYPE: "a dtype", FLAG: "True or False", STRICT: "True or False",
}
cdef dict NUMPY_SPELLINGS = {
    "axis": "dim", "keepdims": "keepdim", "a": "input", "x": "input", "x1": "input", "x2": "other",
    "from": "from_",  # PyTorch's own spelling, which Python reserves
}
# Old programs give these keywords by position: add(x, alpha, y), x.addmm(beta, alpha, a, b).
cdef dict OLD_FACTORS = {
    **dict.fromkeys(["add", "sub"], ("alpha",)),
    **dict.fromkeys(["addcmul", "addcdiv"], ("value",)),
    **dict.fromkeys(["addmm", "addmv", "addr", "addbmm", "baddbmm"], ("beta", "alpha")),
}
cdef dict PYTHON_DTYPES = {
    bool: dtypes.bool_, int: dtypes.int64, float: dtypes.float64, complex: dtypes.complex128
}
cdef tuple NUMPY_NUMBERS = (numpy.number, numpy.bool_)
cdef object MISSING = object()


cpdef object as_number(object value):
    """`value` as a plain Python number, or None if it is not one."""
    if type(value) is float or type(value) is int or type(value) is bool:
        return value
    if isinstance(value, NUMPY_NUMBERS):
        return value.item()
    for kind in (int, float, complex):
        if isinstance(value, kind):
            return kind(value)
    return None


cdef object as_int(object value):
    if type(value) is int:
        return value
    if isinstance(value, TensorBase):
        if (<TensorBase>value).count != 1 or (<TensorBase>value).dtype.category >= FLOATING:
            return None
    elif type(value) is bool or not hasattr(value, "__index__"):
        return None
    return PyNumber_Index(value)


cdef object as_ints(object value):
    if not isinstance(value, (tuple, list)):
        single = as_int(value)
        return None if single is None else (single,)
    cdef tuple items = tuple(value)
    for item in items:
        if type(item) is not int:
            items = tuple([int(item) if type(item) is bool else as_int(item) for item in items])
            return None if None in items else items
    return items


cdef object as_scalar(object value, bint real):
    if isinstance(value, TensorBase):
        if (<TensorBase>value).rank != 0 or needs_grad(<TensorBase>value):
            return None
        return None if real and (<TensorBase>value).dtype.category == COMPLEX else value.item()
    number = as_number(value)
    return None if real and type(number) is complex else number


cdef object as_tensors(object value):
    if not isinstance(value, (tuple, list)):
        return None
    for item in value:
        if not isinstance(item, TensorBase):
            return None
    return tuple(value)


cdef inline bint is_normal(object value, int kind) noexcept:
    """A quick test for the commonest arguments that need no converting."""
    kind %= OPTIONAL
    if type(value) is int:
        return OPERAND <= kind <= INT
    if type(value) is float:
        return OPERAND <= kind <= FLOAT
    if type(value) is bool:
        return kind == FLAG or kind == STRICT
    return kind <= OPERAND and isinstance(value, TensorBase)


cdef tuple modernised(str name, tuple args, dict kwargs, int extra):
    """An old call as it is written now, or None. Its `extra` factors lie next to the input."""
    keywords = OLD_FACTORS.get(name, ())[:extra]
    if len(keywords) < extra or not kwargs.keys().isdisjoint(keywords):
        return None
    if "beta" in keywords and not isinstance(args[0], TensorBase):  # addmm(beta, x, alpha, a, b)
        args = (args[1], args[0]) + args[2:]
    factors = [as_scalar(value, False) for value in args[1 : 1 + extra]]
    if None in factors:
        return None
    warnings.warn(f"{name}: giving {keywords[0]!r} by position is deprecated; name it")
    return args[:1] + args[1 + extra :], kwargs | dict(zip(keywords, factors))


@cython.final
cdef class Signature:
    def __init__(self, str name, function):
        code = function.__code__
        self.name, self.positional = name, code.co_argcount
        self.star = code.co_flags & inspect.CO_VARARGS
        self.names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + self.star]
        named = self.names[: len(self.names) - self.star]
        self.places = {parameter: place for place, parameter in enumerate(named)}
        for spelling, parameter in NUMPY_SPELLINGS.items():
            if parameter in named:
                self.places.setdefault(spelling, self.places[parameter])

        annotations = [function.__annotations__.get(parameter, "") for parameter in named]
        self.kinds = bytes(
            [KINDS.get(text.removesuffix(" | None"), ANYTHING) + OPTIONAL * text.endswith("| None")
             for text in annotations] + [ANYTHING] * self.star
        )
        self.rest = len(named) if self.star else -1
        if not self.star and annotations[: self.positional] in (["Ints"], ["Tensor", "Ints"]):
            self.rest = self.positional - 1

        defaults = dict(function.__kwdefaults__ or {})
        defaults.update(zip(named[: self.positional][::-1], (function.__defaults__ or ())[::-1]))
        for parameter, text in zip(named, annotations):
            if text.startswith("Ints") and type(defaults.get(parameter)) is int:
                defaults[parameter] = (defaults[parameter],)
        self.defaults = tuple([defaults.get(parameter, MISSING) for parameter in self.names])

        # The locals of a function are laid out in the order of `names`, so only its header changes.
        flat = code.replace(
            co_argcount=len(self.names), co_posonlyargcount=0, co_kwonlyargcount=0,
            co_flags=code.co_flags & ~inspect.CO_VARARGS,
        )
        self.body = types.FunctionType(flat, function.__globals__, closure=function.__closure__)

    cdef tuple bind(self, tuple args, dict kwargs):
        cdef int count = len(self.names), place, ready = 0
        if kwargs or len(args) > self.positional or self.star:
            args = self.line_up(args, kwargs)
        cdef const char* kinds = self.kinds
        cdef int given = len(args)
        while ready < given and is_normal(args[ready], kinds[ready]):
            ready += 1
        if ready == count:  # as in most calls, so the tuple can serve as it is
            return args

        cdef tuple bound = PyTuple_New(count)
        for place in range(count):
            value = args[place] if place < given else self.defaults[place]
            if value is MISSING:
                raise TypeError(f"{self.name}: needs the argument {self.names[place]!r}")
            if ready <= place < given and value is not self.defaults[place]:
                value = self.convert(value, place)
            Py_INCREF(value)
            PyTuple_SET_ITEM(bound, place, value)
        return bound

    cdef tuple line_up(self, tuple args, dict kwargs):
        """One value for each parameter, when keywords or loose arguments are among them."""
        cdef list values = list(self.defaults)
        cdef int given = len(args), place
        for place in range(min(given, self.positional)):
            values[place] = args[place]
        if self.star or (given > self.positional and self.rest >= 0):
            values[self.rest] = args[min(self.rest, self.positional):]
        elif given > self.positional:
            if modern := modernised(self.name, args, kwargs or {}, given - self.positional):
                return self.line_up(modern[0], modern[1])
            raise TypeError(
                f"{self.name}: takes {self.positional} positional arguments, got {given}"
            )
        if kwargs:
            for keyword, value in kwargs.items():
                place = self.places.get(keyword, -1)
                if place < 0:
                    raise TypeError(f"{self.name}: has no argument {keyword!r}")
                is_respelled = keyword in NUMPY_SPELLINGS and keyword != self.names[place]
                if place < min(given, self.positional) or (
                    is_respelled and self.names[place] in kwargs
                ):
                    raise TypeError(f"{self.name}: got argument {self.names[place]!r} twice")
                values[place] = value
        return tuple(values)

    cdef bint is_left_out(self, str name, tuple args, dict kwargs) except -1:
        """Whether there is a parameter `name`, and the call gives it no value."""
        cdef int place = self.places.get(name, -1)
        return place >= min(len(args), self.positional) and kwargs.get(name) is None

    cdef object convert(self, object value, int place):
        cdef int kind = (<const char*>self.kinds)[place]
        if kind >= OPTIONAL and value is None:
            return None
        kind %= OPTIONAL
        if kind == ANYTHING:  # an option may come as a member of a string enumeration
            is_subclass = type(value) is not str and isinstance(value, str)
            return str.__str__(value) if is_subclass else value
        if kind <= OPERAND and isinstance(value, TensorBase):
            return value
        result = None
        if kind == OPERAND:
            result = as_number(value)
        elif kind == NUMBER or kind == FLOAT:
            result = as_scalar(value, kind == FLOAT)
        elif kind == INT:
            result = as_int(value)
        elif kind == INTS:
            result = as_ints(value)
        elif kind == FLAG:
            result = as_number(value)
            result = bool(result) if isinstance(result, int) else None
        elif kind == STRICT:
            result = value if type(value) is bool else None
        elif kind == TENSORS:
            result = as_tensors(value)
        elif kind == DTYPE:
            result = PYTHON_DTYPES.get(value) if type(value) is type else value
            result = result if isinstance(result, DType) else None
        if result is None:
            got = type(value).__name__
            if isinstance(value, (tuple, list)):
                got += f" of {', '.join(sorted({type(item).__name__ for item in value}))}"
            raise TypeError(
                f"{self.name}: {self.names[place]!r} must be {EXPECTED[kind]}, got {got}"
            )
        return result
