"""How layers and microbatches move through the pipeline."""
