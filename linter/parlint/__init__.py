"""Linter and diff analyzer for Megatron Bridge and NeMo training configs."""

__version__ = "0.1.0"
