"""Types for the names that operators attach at import. `make stubs` writes the `.pyi` files."""
