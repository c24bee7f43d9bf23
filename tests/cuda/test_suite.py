"""The GPU passes the suite for plugin authors."""

import pytest

from tinytensor.testing import backend


@pytest.mark.parametrize("family", sorted({name.split()[0] for name in backend.names()}))
def test_family(family, request):
    """Without `--all`, one check in one layout, since each dtype is another kernel to compile."""
    names = [name for name in backend.names() if name.split()[0] == family]
    if request.config.option.all:
        for name in names:
            backend.check("cuda", name)
    else:
        backend.check("cuda", names[len(names) // 2], ["sliced"])
