"""Experts are spread over nodes with a dispatcher that is not made for it.

Every MoE layer sends each token to its experts and back, in the forward and the backward pass. The plain
`alltoall` and `allgather` dispatchers send one copy over the network for each chosen expert and wait for it.
The `flex` dispatcher sends one copy for each node, and `overlap_moe_expert_parallel_comm` hides the wait.

Large MoE models cannot avoid EP across nodes, so this is a note.
"""

from math import gcd

from parlint.api import Context, Finding, Rule, Severity, keys, topology
from parlint_rules.advice.figures import islands, must_use_network, rack_hint, slowdown
from parlint_rules.common import DISPATCHER, trains

rule = Rule("cross-node-ep", Severity.NOTE, __doc__, upstream="MoEAlltoAllTokenDispatcher")


@rule.check
def plain_dispatcher(c: Context) -> Finding | None:
    if not must_use_network(c, "EP") or c[DISPATCHER] not in ("alltoall", "allgather") or not trains(c):
        return None
    if c.get("model.overlap_moe_expert_parallel_comm"):
        return None
    inside = gcd(c[keys.EP], topology.island_size(c) // c[keys.ETP])
    return Finding(
        f"EP {c[keys.EP]} spans {islands(c, 'EP')} with the {c[DISPATCHER]} dispatcher",
        blame=[keys.EP, DISPATCHER, keys.ETP],
        help="use the flex dispatcher with deepep or hybridep"
        + (f", or EP {inside} with more PP" if inside > 1 else "")
        + rack_hint(c),
        label=f"every MoE layer waits for the network{slowdown(c)}",
    )
