"""The precision settings contradict each other.

A run is in bf16 or fp16, and in FP8 or FP4, never both. Weights kept in FP8 or FP4 need that format on.
Keeping the first and last layers in bf16 does not work with delayed scaling, and each count must fit in one
pipeline stage.
"""

from collections.abc import Iterator

from parlint.api import Context, Finding, Rule, Severity, keys
from parlint_rules.common import precision_key

rule = Rule("precision-conflict", Severity.ERROR, __doc__, upstream="TransformerConfig.__post_init__")

_BF16_ENDS = "model.first_last_layers_bf16"


def _finding(c: Context, message: str, way_out: str, *settings: str) -> Finding:
    return Finding(message, [*(precision_key(c, key) for key in settings), keys.PRECISION], way_out)


@rule.check
def one_format(c: Context) -> Iterator[Finding]:
    for one, other in (("fp16", "bf16"), ("fp4", "fp8")):
        if c[f"model.{one}"] and c[f"model.{other}"]:
            yield _finding(
                c, f"{one} and {other} are both on", "turn one of them off", f"model.{one}", f"model.{other}"
            )


@rule.check
def narrow_weights(c: Context) -> Iterator[Finding]:
    for name in ("fp8", "fp4"):
        if c[f"model.{name}_param"] and not c[f"model.{name}"]:
            message = f"the weights are kept in {name.upper()}, but {name} is off"
            yield _finding(
                c, message, f"turn {name} on, or {name}_param off", f"model.{name}_param", f"model.{name}"
            )


@rule.check
def bf16_ends(c: Context) -> Finding | None:
    if not c["model.fp8"] or not c[_BF16_ENDS]:
        return None
    if c["model.fp8_recipe"] == "delayed":
        message = "delayed FP8 scaling cannot keep the first and last layers in bf16"
        return _finding(c, message, "use current scaling, or turn first_last_layers_bf16 off", _BF16_ENDS)
    most = c[keys.LAYERS] // c[keys.PP]
    for key in ("model.num_layers_at_start_in_bf16", "model.num_layers_at_end_in_bf16"):
        if (c[key] or 0) > most:
            message = f"{c[key]} layers at one end stay in bf16, but a pipeline stage has only {most}"
            return _finding(
                c, message, f"keep at most {most} in bf16, or lower PP", key, keys.PRECISION, keys.PP
            )
    return None
