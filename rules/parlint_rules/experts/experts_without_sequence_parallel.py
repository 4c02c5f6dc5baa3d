"""An MoE model uses TP without sequence parallelism.

Megatron's message for this speaks of performance and sounds like advice, but it is an exception, raised in
the first forward pass of training. It does not depend on EP or ETP. The providers of Qwen3-VL MoE and GLM-5
turn SP on by themselves.
"""

from parlint.api import Context, Finding, Fix, Rule, Severity, keys

rule = Rule("experts-without-sequence-parallel", Severity.ERROR, __doc__, upstream="MoELayer.forward")


@rule.check
def sequence_parallel(c: Context) -> Finding | None:
    if c[keys.TP] == 1 or c[keys.SP] or not has_experts(c):
        return None
    return Finding(
        f"an MoE model with TP {c[keys.TP]} needs sequence parallelism, which is off",
        blame=[keys.SP, keys.TP],
        help=f"turn {c.spell(keys.SP)} on, or use TP 1",
        label="the first training step raises an error",
        fix=Fix({keys.SP: True}, safe=True),
    )


def has_experts(c: Context) -> bool:
    """EP above 1 without experts fails too, so it settles the matter for an unknown model."""
    return bool(c[keys.EXPERTS] if c.known(keys.EXPERTS) or c.get(keys.EP, 1) == 1 else True)
