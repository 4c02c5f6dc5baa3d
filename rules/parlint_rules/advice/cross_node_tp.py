"""A tensor-parallel group spans nodes.

TP exchanges activations four times or more in every layer and waits for each exchange. Between nodes it gets
about a tenth of NVLink's bandwidth. Ranks are numbered TP first, so a group stays inside a node when TP
divides the node's GPUs: TP 6 on nodes of 8 does not. TP 16 inside an NVL72 rack stays on NVLink.

Move the excess to PP, which sends far less. With no hardware named, a node is taken to have 8 GPUs.
"""

from math import gcd

from parlint.api import Context, Data, Finding, Fix, Rule, Severity, gib, gpus, keys, topology
from parlint_rules.advice.figures import islands, peak_with, rack_hint, slowdown
from parlint_rules.common import suits_gpus, trains

rule = Rule("cross-node-tp", Severity.WARNING, __doc__, upstream="parallel_state.RankGenerator")


@rule.check
def stays_on_nvlink(c: Context) -> Finding | None:
    if not topology.uses_network(c, "TP") or not trains(c) or c.get(keys.GPUS, c[keys.TP]) % c[keys.TP]:
        return None
    tp, inside = c[keys.TP], gcd(c[keys.TP], topology.island_size(c))
    changes: dict[str, Data] = {keys.TP: inside}
    way_out = f"use TP {inside}, and {tp // inside} times the PP to keep the weights as thinly spread"
    if (pp := c.get(keys.PP)) and _splits_evenly(c, pp := pp * tp // inside):
        changes[keys.PP] = pp
        way_out = f"TP {inside}, PP {pp} uses the same " + (
            f"{c[keys.GPUS]} GPUs" if c.known(keys.GPUS) else "GPUs"
        )
        if peak := peak_with(c, changes):
            way_out += f" and needs about {gib(peak)}"
    if (rack := topology.island_size(c)) > max(tp, gpus.node_size(c)):
        way_out += f"; or allocate {rack // tp * tp} GPUs of each rack"
    return Finding(
        f"TP {tp} spans {islands(c, 'TP')}",
        blame=[keys.TP, keys.PP, keys.GPUS_PER_NODE],
        help=way_out + rack_hint(c),
        label=f"every layer's collectives leave NVLink{slowdown(c)}",
        fix=Fix(changes) if keys.PP in changes and suits_gpus(c, changes) else None,
    )


def _splits_evenly(c: Context, pp: int) -> bool:
    placed = (keys.LAYOUT, keys.FIRST_STAGE, keys.LAST_STAGE, keys.EMBEDDING_IN_SPLIT, keys.LOSS_IN_SPLIT)
    stages = pp * (c.get(keys.VPP) or 1)
    return bool(not any(map(c.get, placed)) and c.get(keys.LAYERS, stages) % stages == 0)
