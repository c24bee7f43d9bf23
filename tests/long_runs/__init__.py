"""Training for a long time, in threads, through Ctrl-C, and from a checkpoint."""
