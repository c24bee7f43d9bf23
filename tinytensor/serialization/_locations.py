"""Which device a storage is recorded on, and which it is loaded to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tinytensor import _types
from tinytensor._cext.storage import Storage
from tinytensor.devices import get_backend

_packages: list[tuple[int, Callable[[Any], str | None], Callable[[Any, str], Any]]] = []


def register_package(
    priority: int, tagger: Callable[[Any], str | None], deserializer: Callable[[Any, str], Any]
) -> None:
    """Add a rule for devices, which is asked before those of a higher number and before our own.

    `tagger(storage)` names its location, and `deserializer(storage, location)` moves it there.
    Either returns None to pass.
    """
    _packages.append((priority, tagger, deserializer))
    _packages.sort(key=lambda package: package[0])


def location_tag(storage: Any) -> str:
    """The name under which `save` records a storage's device."""
    for _, tagger, _ in _packages:
        if tag := tagger(storage):
            return tag
    return str(storage.device)


def default_restore_location(storage: Any, location: str) -> Any:
    """The storage on the device that `location` names."""
    for _, _, deserializer in _packages:
        if (moved := deserializer(storage, location)) is not None:
            return moved
    try:
        get_backend(location)
    except RuntimeError as error:
        raise RuntimeError(
            f"load: cannot put tensors on {location!r}; pass map_location='cpu' ({error})"
        ) from None
    return storage.to(device=location)


def placer(map_location: Any) -> Callable[[Storage, str], Storage]:
    """Every form of `map_location` as one function of a cpu storage and its recorded device."""
    if isinstance(map_location, (str, _types.device)):
        return lambda storage, _: default_restore_location(storage, str(map_location))
    if map_location is None or isinstance(map_location, Mapping):
        table = {str(old): str(new) for old, new in (map_location or {}).items()}
        return lambda storage, tag: default_restore_location(storage, table.get(tag, tag))
    if not callable(map_location):
        raise TypeError(
            "load: 'map_location' must be a device, its name, a dict of names or a function, got "
            f"{type(map_location).__name__}"
        )

    def place(storage: Storage, tag: str) -> Storage:
        moved = map_location(storage, tag)
        return default_restore_location(storage, tag) if moved is None else moved.untyped()

    return place
