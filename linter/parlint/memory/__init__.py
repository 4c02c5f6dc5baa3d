"""Arithmetic from a recipe to the bytes on each pipeline stage. docs/memory.md explains the terms."""

from parlint.memory.shapes import model_params
from parlint.memory.stages import Estimate, Stage, estimate, peak_bytes
from parlint.memory.terms import Term
from parlint.memory.verdict import Verdict, allowance, judge

__all__ = [
    "Estimate",
    "Stage",
    "Term",
    "Verdict",
    "allowance",
    "estimate",
    "judge",
    "model_params",
    "peak_bytes",
]
