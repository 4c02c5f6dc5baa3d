"""The way that CP ranks exchange keys and values does not suit the model or the CP size.

| `cp_comm_type` | Needs |
|---|---|
| `p2p` (the default) | no sliding window |
| `all_gather` | nothing |
| `a2a` | CP to divide the heads and the KV groups of a TP rank |
| `a2a+p2p` | two levels whose product is CP, the first dividing those heads; no sliding window |

The levels go in `hierarchical_context_parallel_sizes`. Most of these fail only in the first attention call.
"""

from math import prod

from parlint.api import Context, Finding, Fix, Part, Rule, Severity, count, keys, literal
from parlint_rules.common import ATTENTION_VARIANT, MLA, not_among
from parlint_rules.model.splits import has_part

rule = Rule(
    "invalid-cp-communication",
    Severity.ERROR,
    __doc__,
    upstream="Transformer Engine's attn_forward_func_with_cp",
)

KIND = "model.cp_comm_type"
HIERARCHY = "model.hierarchical_context_parallel_sizes"
_KINDS = ("p2p", "a2a", "all_gather", "a2a+p2p")


def kinds(c: Context) -> set[str]:
    """Every kind in use. The setting is one kind, or a list with one for each layer."""
    kind = c[KIND] or "p2p"
    return set(map(str, kind)) if isinstance(kind, tuple) else {kind}


def has_usual_attention(c: Context) -> bool:
    """Sparse attention exchanges its keys and values by itself."""
    if str(c.get(ATTENTION_VARIANT)).startswith("ds") or set(c.get(keys.PATTERN) or "") & set("DCHW"):
        return False
    return not c.known(keys.PATTERN) or not c[keys.PATTERN] or has_part(c, Part.ATTENTION)


def _levels(c: Context) -> list[int]:
    return [size for size in c[HIERARCHY] or () if isinstance(size, int)]


@rule.check
def known_kind(c: Context) -> Finding | None:
    if c[keys.CP] == 1 or not (strange := sorted(kinds(c) - set(_KINDS))) or not has_usual_attention(c):
        return None
    finding = not_among(c, KIND, strange[0], _KINDS)
    if strange == ["allgather"] and not c.known(ATTENTION_VARIANT):  # sparse attention spells it so
        message = f"{c.spell(KIND)} is allgather, which only a model with sparse attention takes"
        return finding._replace(message=message, severity=Severity.WARNING)
    return finding


@rule.check
def hierarchy_given(c: Context) -> Finding | None:
    if "a2a+p2p" not in kinds(c) or c[HIERARCHY] is not None:
        return None
    return Finding(
        f"a2a+p2p needs {c.spell(HIERARCHY)}, which is not set",
        blame=[KIND, HIERARCHY],
        help="give two sizes whose product is CP: the ranks within a node, then across nodes",
    )


@rule.check
def hierarchy_product(c: Context) -> Finding | None:
    if not (levels := _levels(c)) or prod(levels) == c[keys.CP]:
        return None
    return Finding(
        f"the CP hierarchy {literal(c[HIERARCHY])} multiplies to {prod(levels)}, but CP is {c[keys.CP]}",
        blame=[HIERARCHY, keys.CP],
        help=f"give sizes whose product is {c[keys.CP]}, or unset them and use p2p",
    )


@rule.check
def heads_for_all_to_all(c: Context) -> Finding | None:
    if (cp := c[keys.CP]) == 1:
        return None
    if "a2a" in kinds(c):
        ranks = cp
    elif "a2a+p2p" in kinds(c) and (levels := _levels(c)) and prod(levels) == cp:
        ranks = levels[0]
    else:
        return None
    tp, heads = c[keys.TP], c[keys.HEADS]
    groups = heads if c[MLA] else c[keys.KV_GROUPS]
    local_heads, local_groups = heads // tp, max(1, groups // tp)
    if heads % tp or (local_heads % ranks == 0 and local_groups % ranks == 0) or not has_usual_attention(c):
        return None
    held = f"{count(local_heads, 'head')} in {count(local_groups, 'KV group')}"
    other = "all_gather" if c.get("model.window_size") else "p2p"
    return Finding(
        f"a2a over {ranks} CP ranks cannot split a TP rank's {held}",
        blame=[KIND, HIERARCHY, keys.CP, keys.TP],
        help=f"set {c.spell(KIND)} to {other}, or lower TP or CP",
        fix=Fix({KIND: other}, safe=True),
    )


@rule.check
def sliding_window(c: Context) -> Finding | None:
    if c[keys.CP] == 1 or (window := c["model.window_size"]) in (None, (), (-1, 0), (-1, -1)):
        return None
    rings = kinds(c) & {"p2p", "a2a+p2p"}
    some_layers = c["model.window_attn_skip_freq"] is not None
    if not rings or (some_layers and rings != kinds(c)) or not has_usual_attention(c):
        return None
    return Finding(
        f"CP {c[keys.CP]} over {min(rings)} does not support the sliding window {literal(window)}",
        blame=[KIND, keys.CP, "model.window_size"],
        help=f"set {c.spell(KIND)} to a2a or all_gather",
        fix=Fix({KIND: "all_gather"}),
    )
