"""The TP-PP-DP rank order is used with attention and expert grids of different sizes.

`dist.use_tp_pp_dp_mapping` numbers pipeline ranks before data-parallel ones. Attention layers and experts
then agree on the pipeline groups only when TP × CP equals ETP × EP. A dense model with CP fails too.
"""

from parlint.api import Context, Finding, Fix, Rule, Severity, keys, topology

rule = Rule(
    "rank-order-conflict", Severity.ERROR, __doc__, upstream="parallel_state.initialize_model_parallel"
)


@rule.check
def same_grids(c: Context) -> Finding | None:
    order = topology.PP_BEFORE_DP
    if not c[order] or c[keys.PP] == 1:
        return None
    dense, expert = c[keys.TP] * c[keys.CP], c[keys.ETP] * c[keys.EP]
    if dense == expert:
        return None
    return Finding(
        f"{c.spell(order)} with PP {c[keys.PP]} needs TP × CP ({dense}) to equal ETP × EP ({expert})",
        blame=[order, keys.EP, keys.CP],
        help=f"turn {c.spell(order)} off",
        fix=Fix({order: False}, safe=True),
    )
