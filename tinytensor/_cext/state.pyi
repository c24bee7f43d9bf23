from typing import Any, final

@final
class ThreadState:
    grad_enabled: bool
    inference: bool
    overrides_enabled: bool
    handlers: tuple[Any, Any] | None

def thread_state() -> ThreadState: ...
