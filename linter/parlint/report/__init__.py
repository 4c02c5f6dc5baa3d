"""Turning results into text. Only this layer knows about terminals and output formats."""
