"""DLPack exchange, under the path that older programs import it from."""

from tinytensor._dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
