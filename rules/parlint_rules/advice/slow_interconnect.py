"""A large TP runs on GPUs with slow links.

NVIDIA's guide keeps TP at 4 or below on Ethernet clusters and on GPUs without NVLink, and leans on PP and DP
instead. parlint knows which GPUs lack NVLink. It cannot see the network, so set the option `ethernet` to 1
for a cluster without InfiniBand.
"""

from parlint.api import Context, Finding, Rule, Severity, gpus, keys, topology
from parlint_rules.common import trains

rule = Rule(
    "slow-interconnect",
    Severity.NOTE,
    __doc__,
    upstream="tensor_parallel.mappings",
    options={"max-tp": 4, "ethernet": 0},
)


@rule.check
def tensor_parallelism(c: Context) -> Finding | None:
    if (tp := c[keys.TP]) <= (most := c.options["max-tp"]) or topology.uses_network(c, "TP") or not trains(c):
        return None
    if (gpu := gpus.gpu(c)) and topology.leaves_domain(c, "TP"):
        link = f"over PCIe at {gpu.pcie / 1e9:g} GB/s on {gpu.name}"
    elif c.options["ethernet"]:
        link = "on an Ethernet cluster"
    else:
        return None
    return Finding(f"TP {tp} runs {link}", [keys.TP, keys.GPU], f"use TP {most} or less, and more PP or DP")
