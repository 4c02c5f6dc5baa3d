"""What commits do to configs: a branch against its merge base, and the history of one config."""
