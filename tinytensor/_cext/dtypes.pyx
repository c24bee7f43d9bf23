"""The element types, and the rules that pick one type for a pair."""

cimport cython


@cython.final
cdef class DType:
    """The type of a tensor's elements."""

    def __init__(self):
        raise TypeError("dtype: new ones cannot be made; use one such as tinytensor.float32")

    @property
    def is_floating_point(self):
        return self.category == FLOATING

    @property
    def is_complex(self):
        return self.category == COMPLEX

    @property
    def is_signed(self):
        return self.code != BOOL and not self._name.startswith(("uint", "float8_e8m0"))

    def to_real(self):
        """The type of a complex number's parts. Other types stay as they are."""
        return float32 if self is complex64 else float64 if self is complex128 else self

    def to_complex(self):
        """The narrowest complex type that holds this floating-point type."""
        if self.category < FLOATING:
            raise RuntimeError(f"to_complex: {self} has no complex counterpart")
        return promote_types(self, complex64)

    def __repr__(self):
        return f"torch.{self._name}"


cdef list by_code = []


cdef DType define(str name, Category category, int itemsize):
    cdef DType dtype = DType.__new__(DType)
    dtype._name, dtype.category, dtype.itemsize = name, category, itemsize
    dtype.code = <Code>len(by_code)
    by_code.append(dtype)
    return dtype


bool_ = define("bool", BOOLEAN, 1)
uint8 = define("uint8", INTEGER, 1)
int8 = define("int8", INTEGER, 1)
int16 = define("int16", INTEGER, 2)
int32 = define("int32", INTEGER, 4)
int64 = define("int64", INTEGER, 8)
float16 = define("float16", FLOATING, 2)
bfloat16 = define("bfloat16", FLOATING, 2)
float32 = define("float32", FLOATING, 4)
float64 = define("float64", FLOATING, 8)
complex64 = define("complex64", COMPLEX, 8)
complex128 = define("complex128", COMPLEX, 16)

# These are for storage and casts. Their codes lie past DTYPE_COUNT, where no kernel but the casts
# has an entry; `casts.pyx` counts on their order. Each maps to the dtype that holds its values.
STORAGE_ONLY = {
    **{define(f"uint{8 * size}", INTEGER, size): int64 for size in (2, 4, 8)},
    **{
        define(f"float8_{form}", FLOATING, 1): float32
        for form in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu")
    },
}
BY_NAME = {dtype._name: dtype for dtype in by_code}

cdef DType default = float32


cdef DType from_code(Code code):
    return <DType>by_code[code]


cpdef DType get_default_dtype():
    """The dtype that Python floats become."""
    return default


def set_default_dtype(d, /):
    """Choose the dtype that Python floats become."""
    global default
    if not isinstance(d, DType) or (<DType>d).category != FLOATING or d in STORAGE_ONLY:
        raise TypeError(f"set_default_dtype: expected a float of 16 bits or more, got {d!r}")
    default = d


cpdef DType promote_types(DType type1, DType type2):
    """The narrowest dtype of the higher category that holds both."""
    if type1 is None or type2 is None:
        raise TypeError("promote_types: expected two dtypes, got None")
    cdef Code low = min(type1.code, type2.code), high = max(type1.code, type2.code)
    if high >= DTYPE_COUNT and low != high:
        if from_code(high).category == INTEGER and from_code(low).category >= FLOATING:
            return from_code(low)
        raise RuntimeError(
            f"promote_types: {type1._name} and {type2._name} have no common dtype; convert one "
            "with .to()"
        )
    # The codes rise with width, so the higher one wins except where neither holds the other.
    if low == UINT8 and high == INT8:
        return from_code(INT16)
    if low == FLOAT16 and high == BFLOAT16:
        return from_code(FLOAT32)
    if low == FLOAT64 and high == COMPLEX64:
        return from_code(COMPLEX128)
    return from_code(high)


def can_cast(DType from_ not None, DType to not None):
    """Whether an in-place or `out=` result of dtype `from_` may be stored as `to`."""
    return from_.category <= to.category


cpdef DType number_dtype(object number):
    """The dtype that a Python number gets when nothing else decides."""
    if isinstance(number, float):
        return default
    if isinstance(number, bool):
        return from_code(BOOL)
    if isinstance(number, int):
        return from_code(INT64)
    if isinstance(number, complex):
        return promote_types(default, from_code(COMPLEX64))
    raise TypeError(f"expected a tensor or a number, got {type(number).__name__}")
