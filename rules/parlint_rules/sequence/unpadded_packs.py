"""Samples that are packed offline are not padded for CP.

CP cuts every sample of a pack into 2 × CP pieces. Where a sample's length does not divide, Bridge starts, and
the loss is wrong or NaN. Set `pad_seq_to_mult` to a multiple of 2 × CP, and of CP × TP when SP is on, and
pack the data again. From Bridge 0.6, `run_recipe.py` sets it by itself.
"""

from math import lcm

from parlint.api import Context, Finding, Fix, Rule, Severity, keys, sizes
from parlint_rules.sequence.datasets import offline_packing

rule = Rule("unpadded-packs", Severity.WARNING, __doc__, upstream="get_batch_on_this_cp_rank")


@rule.check
def padding(c: Context) -> Finding | None:
    if not c.recipe.dialect.native or not offline_packing(c) or (cp := c[keys.CP]) == 1:
        return None
    specs = "offline_packing_specs" if c.release.bridge >= (0, 6) else "packed_sequence_specs"
    key = f"dataset.{specs}.pad_seq_to_mult"
    if not c.is_given(key) and not c.is_given(f"dataset.{specs}.packed_sequence_size"):
        return None
    multiple = (c[key] if c.is_given(key) else None) or 1
    if not isinstance(multiple, int) or multiple % (2 * cp) == 0:
        return None
    enough = lcm(multiple, sizes.packing_multiple(cp, c.get(keys.TP, 1), bool(c.get(keys.SP))))
    return Finding(
        f"CP {cp} needs packed samples padded to a multiple of {2 * cp}, but it is {multiple}",
        blame=[key, keys.CP],
        help=f"set {c.spell(key)} to {enough} and pack the data again, or the loss may be NaN",
        fix=Fix({key: enough}),
    )
