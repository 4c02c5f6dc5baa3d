"""An MoE model uses TP without sequence parallelism.

Megatron's message for this speaks of performance and sounds like advice, but it is an exception, raised in
the first forward pass of training. It does not depend on EP or ETP. The providers of Qwen3-VL MoE and GLM-5
turn SP on by themselves, so name the model if it is one of those.
"""

from parlint.api import Context, Finding, Fix, Rule, Severity, keys
from parlint_rules.common import has_experts, trains

rule = Rule("experts-without-sequence-parallel", Severity.ERROR, __doc__, upstream="MoELayer.forward")


@rule.check
def sequence_parallel(c: Context) -> Finding | None:
    if c[keys.TP] == 1 or c[keys.SP] or not has_experts(c) or not trains(c):
        return None
    return Finding(
        f"an MoE model with TP {c[keys.TP]} needs sequence parallelism, which is off",
        blame=[keys.SP, keys.TP],
        help=f"turn {c.spell(keys.SP)} on, or use TP 1",
        label="the first training step raises an error",
        fix=Fix({keys.SP: True}, safe=True),
    )
