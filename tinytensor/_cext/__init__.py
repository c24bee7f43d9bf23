"""The compiled core. docs/architecture.md says how the modules fit together."""
