"""The sequence length cannot be split over CP or SP.

Context parallelism gives each rank two equal slices of a sequence, so 2 × CP must divide its length.
Sequence parallelism splits a rank's share again, so TP × CP must divide it too. The second failure comes
only with the first batch. It is a warning where the dataset is unknown, since fine-tuning on shorter
samples escapes it.
"""

from math import lcm

from parlint.api import Context, Finding, Rule, Severity, Trait, keys, sizes
from parlint_rules.common import a_multiple, factors
from parlint_rules.sequence import datasets

rule = Rule(
    "indivisible-sequence",
    Severity.ERROR,
    __doc__,
    upstream="ConfigContainer.validate, tensor_parallel.mappings",
)


def _finding(c: Context, length: int, divisor: str) -> Finding:
    cp = c.get(keys.CP, 1)
    step = lcm(2 * cp if cp > 1 else 1, cp * c.get(keys.TP, 1) if c.get(keys.SP) else 1)
    return Finding(
        f"sequence length {length} is not a multiple of {divisor}",
        blame=[keys.SEQ, keys.DATA_SEQ, keys.CP, keys.TP],
        help=f"use {a_multiple(step, length)}",
    )


@rule.check
def context_slices(c: Context) -> Finding | None:
    if not c.has(Trait.FIXED_LENGTH) or (cp := c[keys.CP]) == 1:
        return None
    length = c.get(keys.SEQ) if c.has(Trait.CONTAINER_CHECKS) else None
    length = length or sizes.sequence_length(c)
    return _finding(c, length, f"2 × CP {cp} = {2 * cp}") if length % (2 * cp) else None


@rule.check
def sequence_slices(c: Context) -> Finding | None:
    if not c.has(Trait.FIXED_LENGTH) or not c[keys.SP] or c[keys.TP] == 1:
        return None
    length, (ranks, text) = sizes.sequence_length(c), factors(c, keys.TP, keys.CP)
    if length % ranks == 0 or not (datasets.is_pretraining(c) or datasets.pads_each_batch(c)):
        return None
    if c.known(keys.CP) and context_slices(c):
        return None
    unsure = c.has(Trait.CONTAINER_CHECKS) and not c.known(keys.DATASET)
    finding = _finding(c, length, f"{text}, which SP needs")
    return finding._replace(severity=Severity.WARNING) if unsure else finding
