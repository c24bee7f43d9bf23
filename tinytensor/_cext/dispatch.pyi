from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.pointwise import Promotion
from tinytensor._cext.recording import Derivative

_Function = Callable[..., Any]

MADE_WITHOUT_GRAD: str
ONE_OF_SEVERAL: str

def install_overrides(dispatcher: _Function, disabled: object) -> None: ...
def install_hollow_handler(cls: type, dispatcher: _Function) -> None: ...

class Operator:
    name: str
    __name__: str
    __wrapped__: _Function
    def __init__(self, name: str, function: _Function) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    @property
    def is_composite(self) -> bool: ...
    def bind(self, *args: Any, **kwargs: Any) -> dict[str, Any]: ...
    def run_unhandled(self, *args: Any, **kwargs: Any) -> Any: ...
    def run_plainly(self, *args: Any, **kwargs: Any) -> Any: ...
    def decompose(self, *args: Any, **kwargs: Any) -> Any: ...

class Primitive(Operator):
    derivative: Derivative
    def __init__(
        self,
        name: str,
        function: _Function,
        *,
        results: Sequence[str] = ...,
        outputs: int = 1,
        mixes_devices: bool = False,
    ) -> None: ...
    def gradient(self, rule: _Function | None = None, /, **rules: _Function | None) -> Any: ...
    def joint_gradient(self, *parameters: str) -> Callable[[_Function], None]: ...
    def account_for(self, args: tuple[Any, ...], result: Any, recording: bool) -> Any: ...

class View(Primitive): ...

class Pointwise(Primitive):
    def __init__(
        self, name: str, function: _Function, promotion: Promotion, accepts: int
    ) -> None: ...

class Fused(Primitive):
    def __init__(
        self, name: str, function: _Function, *, writes: Sequence[str] = (), **options: Any
    ) -> None: ...

class InPlace(Operator):
    inner: Operator
    mutates: bool
    def __init__(
        self, name: str, inner: _Function, *, mutates: bool = False, uniform: bool = False
    ) -> None: ...
    def gradient(self, rule: _Function | None = None, /, **rules: _Function | None) -> Any: ...

class Method:
    inner: Operator
    def __init__(self, inner: Operator) -> None: ...

class Infix:
    inner: Operator
    def __init__(self, inner: _Function, reflected: bool = False) -> None: ...
    def __call__(self, tensor: Any, other: Any) -> Any: ...
