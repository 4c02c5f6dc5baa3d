"""The GPU count and the batch against the parallel sizes."""
