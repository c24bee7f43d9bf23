"""The names in each subfolder. `make stubs` writes this file."""

FUNCTIONS: dict[str, str] = {}

NN_FUNCTIONS: dict[str, str] = {
    "spatial": """
        interpolate upsample upsample_bilinear upsample_nearest
    """,
}

METHODS: dict[str, str] = {}
