"""The optimizer and how its state is sharded."""
