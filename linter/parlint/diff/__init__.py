"""Pairing two configs, and explaining what the change does to memory, speed and findings."""
