"""Sequence parallelism is on at TP 1, in a release that refuses this.

SP splits activations over the TP ranks, so Megatron Core rejects it without TP. Bridge from 0.4, NeMo and
Megatron-LM switch it off first; there it is only an `ineffective-setting`.
"""

from parlint.api import Context, Finding, Fix, Rule, Severity, keys

rule = Rule("idle-sequence-parallel", Severity.ERROR, __doc__, upstream="ModelParallelConfig.__post_init__")


@rule.check
def needs_tensor_parallelism(c: Context) -> Finding | None:
    if c[keys.TP] > 1 or not c[keys.SP]:
        return None
    return Finding(
        "sequence parallelism needs TP above 1",
        blame=[keys.SP, keys.TP],
        help=f"turn {c.spell(keys.SP)} off",
        fix=Fix({keys.SP: False}, safe=True),
    )
