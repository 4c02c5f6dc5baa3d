"""Sequence lengths, packing and context parallelism."""
