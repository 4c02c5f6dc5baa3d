"""A context-parallel group spans nodes while each rank has few tokens.

CP hides the exchange of keys and values behind attention. Attention's work grows with the square of a rank's
tokens and the exchange only in step with them, so with a short share the network is left exposed. Ranks are
numbered TP first and CP second: a CP group stays inside a node when TP × CP divides the node's GPUs.
"""

from parlint.api import Context, Finding, Rule, Severity, keys, sizes, topology
from parlint_rules.advice.figures import islands, must_use_network, slowdown
from parlint_rules.common import trains

rule = Rule(
    "cross-node-cp",
    Severity.NOTE,
    __doc__,
    upstream="parallel_state.RankGenerator",
    options={"min-tokens": 4096},
)


@rule.check
def short_shares(c: Context) -> Finding | None:
    if not must_use_network(c, "CP") or topology.uses_network(c, "TP") or not trains(c):
        return None
    if (tokens := sizes.sequence_length(c) // c[keys.CP]) >= c.options["min-tokens"]:
        return None
    return Finding(
        f"CP {c[keys.CP]} spans {islands(c, 'CP')} with only {tokens:,} tokens on each rank",
        blame=[keys.CP, keys.TP],
        help=f"lower CP, or keep TP × CP within {topology.island_size(c)} GPUs",
        label=f"too little attention to hide the network{slowdown(c)}",
    )
