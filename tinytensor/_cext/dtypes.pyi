from typing import final

@final
class DType:
    itemsize: int
    _name: str
    @property
    def is_floating_point(self) -> bool: ...
    @property
    def is_complex(self) -> bool: ...
    @property
    def is_signed(self) -> bool: ...
    def to_real(self) -> DType: ...
    def to_complex(self) -> DType: ...

bool_: DType
uint8: DType
int8: DType
int16: DType
int32: DType
int64: DType
float16: DType
bfloat16: DType
float32: DType
float64: DType
complex64: DType
complex128: DType
STORAGE_ONLY: dict[DType, DType]
BY_NAME: dict[str, DType]

def get_default_dtype() -> DType: ...
def set_default_dtype(d: DType, /) -> None: ...
def promote_types(type1: DType, type2: DType) -> DType: ...
def can_cast(from_: DType, to: DType) -> bool: ...
def number_dtype(number: complex) -> DType: ...
