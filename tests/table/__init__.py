"""The operator table: one file of rows for each family. README.md explains a row."""
