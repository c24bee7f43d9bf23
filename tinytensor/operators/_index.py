"""The names in each subfolder. `make stubs` writes this file."""

FUNCTIONS: dict[str, str] = {}

NN_FUNCTIONS: dict[str, str] = {}

METHODS: dict[str, str] = {}
