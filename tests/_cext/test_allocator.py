"""The caching allocator behind every cpu storage."""

import ctypes
import itertools
import os
import random
import sys

import pytest

from tests.harness.limits import SANITIZED
from tinytensor._cext.storage import allocate_host

pytestmark = pytest.mark.skipif(SANITIZED, reason="that build has no cache")

MEGABYTE = 1 << 20
SIZES = [0, 1, *(2**power + step for power in range(3, 22) for step in (-1, 0, 1))]


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_blocks_are_aligned_and_do_not_overlap():
    chance, live = random.Random(0), []
    for _ in range(1500):  # most blocks come from the cache, where they had another length
        live.append(allocate_host(chance.choice([chance.choice(SIZES), chance.randrange(5000)])))
        if len(live) > 40:
            live.pop(chance.randrange(len(live)))
        spans = sorted((block.data_ptr(), block.nbytes()) for block in live)
        assert all(address % 64 == 0 for address, _ in spans)
        for (address, length), (following, _) in itertools.pairwise(spans):
            assert address + max(length, 1) <= following


@pytest.mark.parametrize("nbytes", [0, 24, 1000, 5 * MEGABYTE])
def test_a_freed_block_is_the_next_to_be_handed_out(nbytes):
    address = allocate_host(nbytes).data_ptr()
    assert allocate_host(nbytes).data_ptr() == address


def test_nearby_sizes_share_blocks():
    address = allocate_host(MEGABYTE).data_ptr()
    assert allocate_host(MEGABYTE - 1000).data_ptr() == address


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_cache_is_bounded():
    before = resident_bytes()
    for size in (40, 48, 56, 64, 72, 80, 88, 96, 104):  # none can reuse another's block
        block = allocate_host(size * MEGABYTE)
        ctypes.memset(block.data_ptr(), 1, block.nbytes())
        del block
    assert resident_bytes() - before < 300 * MEGABYTE


@pytest.mark.parametrize("nbytes", [2**60, 2**63 - 1])
def test_an_impossible_size_raises_and_harms_nothing(nbytes):
    kept = allocate_host(5)
    ctypes.memmove(kept.data_ptr(), b"hello", 5)
    with pytest.raises(RuntimeError, match="out of memory"):
        allocate_host(nbytes)
    assert allocate_host(100).nbytes() == 100
    assert ctypes.string_at(kept.data_ptr(), 5) == b"hello"
