"""The tests. Folders mirror the package; `table/` and `harness/` drive the operator tests."""
