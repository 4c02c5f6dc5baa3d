"""VPP is set where the interleaved schedule cannot run.

Any VPP selects the interleaved schedule, and so does a layout with more stages than PP. It needs PP above 1.
In Bridge, VPP 1 does not mean "off": it crashes in the first step, so leave VPP unset instead. Hybrid models
take VPP only from Bridge 0.8, and there need their stages marked with `|`.
"""

from parlint.api import Context, Finding, Fix, Quirk, Rule, Severity, Trait, has_quirk, keys, pattern

rule = Rule(
    "invalid-virtual-pipeline", Severity.ERROR, __doc__, upstream="parallel_state.initialize_model_parallel"
)


def _unset(c: Context, message: str, blame: str, safe: bool = True) -> Finding:
    return Finding(message, [keys.VPP, blame], f"unset {c.spell(keys.VPP)}", fix=Fix({keys.VPP: None}, safe))


@rule.check
def needs_a_pipeline(c: Context) -> Finding | None:
    if c[keys.PP] > 1 or (vpp := c[keys.VPP]) is None:
        return None
    if c.declared(keys.VPP) is not None:
        return _unset(c, f"VPP {vpp} needs PP above 1", keys.PP)
    source = keys.LAYOUT if c[keys.LAYOUT] is not None else keys.PATTERN
    return Finding(
        f"{c.spell(source)} has {vpp} stages, which need PP above 1",
        blame=[keys.PP, source],
        help="drop the stages, or raise PP",
        fix=Fix({keys.LAYOUT: None}, safe=True) if source == keys.LAYOUT else None,
    )


@rule.check
def size_one(c: Context) -> Finding | None:
    if not c.has(Trait.CONTAINER_CHECKS) or c[keys.VPP] != 1 or c.get(keys.PP) == 1:
        return None
    return _unset(
        c, "VPP 1 selects the interleaved schedule, which Bridge cannot run with one chunk", keys.PP
    )


@rule.check
def hybrid_model(c: Context) -> Finding | None:
    if not c.has(Trait.CONTAINER_CHECKS) or (c[keys.VPP] or 1) == 1 or c[keys.PP] == 1:
        return None
    if not (hybrid := pattern(c)):
        return None
    if c.release.seen and c.release.bridge < (0, 8):
        return _unset(c, "hybrid models take VPP only from Bridge 0.8", keys.PATTERN, safe=False)
    marks_itself = (
        has_quirk(c, Quirk.PLACES_OWN_STAGES) or has_quirk(c, Quirk.PAIRS_LAYERS) or "D" in hybrid.layers
    )
    if len(hybrid.stages) > 1 or marks_itself:
        return None
    return _unset(c, "VPP needs the stages marked with | in the hybrid pattern", keys.PATTERN, safe=False)
