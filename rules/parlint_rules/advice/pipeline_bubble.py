"""The pipeline stands idle for much of each step.

A pipeline has to fill and drain once a step. With M microbatches it idles for (PP - 1) / (VPP × M + PP - 1)
of the time. More microbatches shrink that share, and so does VPP. M is global batch / (micro batch × DP), so
adding nodes without raising the batch makes it worse.

This is a note above `note-percent` and a warning above `warning-percent`. Of the 209 pipelines among the
performance recipes of Bridge 0.8.0, 2 are above 25% and none is above 50%.
"""

from parlint.api import Context, Finding, Rule, Severity, count, keys, sizes
from parlint_rules.common import sizes_own_microbatches, trains

rule = Rule(
    "pipeline-bubble",
    Severity.WARNING,
    __doc__,
    upstream="pipeline_parallel.schedules",
    options={"note-percent": 25, "warning-percent": 50},
)


@rule.check
def idle_share(c: Context) -> Finding | None:
    if (pp := c[keys.PP]) == 1 or sizes_own_microbatches(c) or not trains(c):
        return None
    number, vpp = sizes.microbatches(c), c[keys.VPP] or 1
    if not number.is_integer() or not sizes.data_parallel(c).is_integer() or (vpp > 1 and number < pp):
        return None
    if (percent := 100 * sizes.bubble(c)) <= min(c.options.values()):
        return None
    # Enough microbatches for a bubble of a fifth or less, in whole groups of PP.
    enough = -(-4 * (pp - 1) // (vpp * pp)) * pp
    few = count(int(number), "microbatch", "microbatches")
    ways = [f"global batch {c[keys.GBS] * enough // int(number)} brings it under 20%"]
    ways += ["a smaller micro batch"] * (c[keys.MBS] > 1) + ["VPP"] * (vpp == 1 and number >= pp)
    return Finding(
        f"PP {pp} idles for {percent:.0f}% of each step, which has only {few}",
        blame=[keys.PP, keys.GBS, keys.MBS, keys.VPP],
        help=f"{ways[0]}; {' or '.join([*ways[1:], 'a smaller PP'])} helps too",
        severity=None if percent > c.options["warning-percent"] else Severity.NOTE,
    )
