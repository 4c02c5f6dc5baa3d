"""EP does not divide the number of experts.

Each expert-parallel rank holds the same number of whole experts. Megatron checks this only when it builds
the first MoE layer.
"""

from parlint.api import Context, Finding, Fix, Rule, Severity, keys, series
from parlint_rules.common import alternatives, divisors, nearest

rule = Rule("indivisible-experts", Severity.ERROR, __doc__, upstream="BaseMoELayer.__init__")


@rule.check
def whole_experts(c: Context) -> Finding | None:
    if (ep := c[keys.EP]) == 1 or not (experts := c[keys.EXPERTS]) or experts % ep == 0:
        return None
    allowed = alternatives(c, keys.EP, divisors(experts))
    return Finding(
        f"EP {ep} does not divide {experts} experts",
        blame=[keys.EP, keys.EXPERTS],
        help=f"use EP {series(allowed)}",
        fix=Fix({keys.EP: nearest(allowed, ep, 1)[0]}),
    )
