"""TP is larger than the model's active parameters call for.

TP cuts every matrix product into smaller ones and adds collectives to every layer. NVIDIA's guide uses none
under 1B parameters and at most 4 under 10B. For an MoE model the parameters that a token passes through
count, since EP spreads the rest. On Llama 3 70B, NVIDIA measured 28% less throughput at TP 8 than at TP 4.

The note is left out where the smaller TP would not fit the GPU (80 GiB if none is named), and from
`long-length` tokens. Models under `min-millions` active parameters are taken to be tests of TP.
"""

from parlint.api import Context, Finding, Rule, Severity, gib, gpus, keys, memory, sizes
from parlint_rules.advice.figures import peak_with
from parlint_rules.common import suits_gpus, trains

rule = Rule(
    "oversized-tp",
    Severity.NOTE,
    __doc__,
    upstream="tensor_parallel.layers",
    options={"long-length": 16384, "min-millions": 450},
)

# The largest TP that the guide uses below each number of active parameters.
_LARGEST = ((10**9, 1), (10**10, 4))
_USUAL_CAPACITY = 80 << 30


@rule.check
def active_parameters(c: Context) -> Finding | None:
    if (tp := c[keys.TP]) == 1 or not trains(c) or not c.known(keys.EXPERTS):
        return None
    if c.get(keys.HEADS, tp) % tp:  # an error, with a rule of its own
        return None
    if (active := memory.model_params(c.estimate)[1]) < c.options["min-millions"] * 10**6:
        return None
    enough = next((size for limit, size in _LARGEST if active < limit), tp)
    if tp <= enough or tp % enough or sizes.sequence_length(c.estimate) >= c.options["long-length"]:
        return None
    if not suits_gpus(c, {keys.TP: enough}) or not (peak := peak_with(c, {keys.TP: enough})):
        return None
    if peak > 0.8 * (gpus.capacity(c) or _USUAL_CAPACITY):
        return None
    return Finding(
        f"TP {tp} is more than {active / 1e9:.2g}B active parameters need",
        blame=[keys.TP],
        help=f"TP {enough} moves less data in every layer, and needs about {gib(peak)} on each GPU",
    )
