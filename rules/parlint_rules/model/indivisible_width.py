"""TP or ETP does not divide the width of a weight matrix.

TP splits the dense MLP, the shared expert, the QKV projection, the MTP projection and the vocabulary. ETP
splits each routed expert. Megatron finds out only when it builds the model.

Bridge pads the vocabulary only when `model.vocab_size` is unset or `tokenizer.use_tokenizer_vocab_size` is
on. `model.should_pad_vocab` has no say.
"""

from parlint.api import Context, Finding, Fix, Rule, Severity, keys, series
from parlint_rules.common import alternatives, divisors, multiples_around
from parlint_rules.model import splits

rule = Rule(
    "indivisible-width", Severity.ERROR, __doc__, upstream="ColumnParallelLinear, VocabParallelEmbedding"
)


def _splits_heads(c: Context) -> bool:
    """False for a TP that `indivisible-heads` reports, whose help covers the widths too."""
    tp = c[keys.TP]
    return bool(tp > 1 and c.get(keys.HEADS, tp) % tp == 0)


@rule.check
def dense_mlp(c: Context) -> Finding | None:
    return splits.split_by_tp(c, splits.dense_mlp) if _splits_heads(c) else None


@rule.check
def shared_expert(c: Context) -> Finding | None:
    return splits.split_by_tp(c, splits.shared_expert) if _splits_heads(c) else None


@rule.check
def qkv_projection(c: Context) -> Finding | None:
    if _splits_heads(c) and c[keys.KV_GROUPS] % c[keys.TP] and splits.suits_groups(c, c[keys.TP]):
        return splits.split_by_tp(c, splits.qkv_width)
    return None


@rule.check
def mtp_projection(c: Context) -> Finding | None:
    return splits.split_by_tp(c, splits.mtp_projection) if _splits_heads(c) else None


@rule.check
def embedding(c: Context) -> Finding | None:
    if not _splits_heads(c) or not c[keys.VOCAB] or c[keys.VOCAB] % c[keys.TP] == 0:
        return None
    padded = multiples_around(128 * c[keys.TP], c[keys.VOCAB])[-1]
    return splits.split_by_tp(c, splits.unpadded_vocabulary, f"; or pad {c.spell(keys.VOCAB)} to {padded}")


@rule.check
def routed_experts(c: Context) -> Finding | None:
    if not c[keys.EXPERTS] or (etp := c[keys.ETP]) == 1 or (width := c[keys.EXPERT_FFN]) % etp == 0:
        return None
    unset = " (unset, it follows TP)" if c.declared(keys.ETP) is None else ""
    return Finding(
        f"ETP {etp}{unset} does not divide the experts' width {width}",
        blame=[keys.ETP, keys.EXPERT_FFN, keys.TP],
        help=f"use ETP {series(alternatives(c, keys.ETP, divisors(abs(width))))}",
        fix=Fix({keys.ETP: 1}),
    )
