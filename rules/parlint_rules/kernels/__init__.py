"""Number formats and CUDA graphs."""
