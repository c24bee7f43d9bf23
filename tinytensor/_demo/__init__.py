"""What `python -m tinytensor demo` runs. Start reading at `gpt.py`."""
