"""A parallel size, a batch size or a model size is below 1.

Megatron divides by these numbers, so a 0 ends in a division by zero. An axis that is not used has size 1,
and an unused VPP or expert count is left unset.
"""

from collections.abc import Iterator

from parlint.api import Context, Finding, Fix, Origin, Rule, Severity, Trait, keys

rule = Rule("invalid-size", Severity.ERROR, __doc__, upstream="ConfigContainer.get_data_parallel_size")

_AXES = (keys.TP, keys.PP, keys.CP, keys.EP, keys.ETP)
_COUNTS = (keys.MBS, keys.GBS, keys.SEQ, keys.HIDDEN, keys.HEADS)
_OPTIONAL = (keys.VPP, keys.EXPERTS)


@rule.check
def below_one(c: Context) -> Iterator[Finding]:
    # Other front ends read a VPP or an expert count of 0 as unset.
    for key in (*_AXES, *_COUNTS, *(_OPTIONAL if c.has(Trait.CONTAINER_CHECKS) else ())):
        value = c.recipe.settings.get(key)
        if value and value.origin is not Origin.DEFAULT and isinstance(value.data, int) and value.data < 1:
            if key in _COUNTS:
                way_out, fix = "give it a positive value", None
            elif key in _AXES:
                way_out, fix = "size 1 turns this kind of parallelism off", Fix({key: 1})
            else:
                way_out, fix = "leave it unset to do without it", Fix({key: None})
            yield Finding(f"{c.spell(key)} is {value.data}, but must be at least 1", [key], way_out, fix=fix)
