"""Layouts that start but waste memory or time, after NVIDIA's guide to parallelism strategies."""
