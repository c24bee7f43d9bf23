"""The parts of a loader. Programs import `collate` and `worker` under these names."""

from tinytensor._lazy import offer

offer(globals(), modules=("collate", "fetch", "worker"))
