from collections.abc import Sequence
from typing import Any

from tinytensor._cext.tensor import Edge

def nodes_between(roots: Sequence[Edge], targets: Sequence[Edge]) -> tuple[set[Any], set[Any]]: ...
def last_uses(roots: Sequence[Edge]) -> dict[Any, int]: ...
