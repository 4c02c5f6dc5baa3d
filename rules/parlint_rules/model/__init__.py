"""The model's shape against the parallel sizes."""
