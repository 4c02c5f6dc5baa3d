"""A setting with one entry for each layer has the wrong number of entries.

This usually follows a change of `num_layers`, as when a large model is cut down for a trial: the lists
that came with its architecture keep their old length.
"""

from parlint.api import Context, Finding, Rule, Severity, keys, pattern
from parlint_rules.common import ATTENTION_VARIANT

rule = Rule(
    "wrong-list-length",
    Severity.ERROR,
    __doc__,
    upstream="get_gpt_decoder_layer_specs, TransformerConfig.__post_init__",
)


def _compare(c: Context, key: str) -> Finding | None:
    if not isinstance(entries := c[key], tuple) or len(entries) == (layers := c[keys.LAYERS]):
        return None
    return Finding(
        f"{c.spell(key)} has {len(entries)} entries, but the model has {layers} layers",
        blame=[key, keys.LAYERS],
        help=f"give {layers} entries, or a single value in place of the list",
    )


@rule.check
def expert_layers(c: Context) -> Finding | None:
    found = _compare(c, "model.moe_layer_freq") if c[keys.EXPERTS] else None
    return found if found and not pattern(c) else None


@rule.check
def linear_attention_layers(c: Context) -> Finding | None:
    found = _compare(c, "model.linear_attention_freq")
    return found if found and c[ATTENTION_VARIANT] in ("gdn", "gated_delta_net") and not pattern(c) else None


@rule.check
def layers_without_rope(c: Context) -> Finding | None:
    return _compare(c, "model.no_rope_freq") if c["model.no_rope_freq"] else None


@rule.check
def context_communication(c: Context) -> Finding | None:
    return _compare(c, "model.cp_comm_type") if c[keys.CP] > 1 else None
