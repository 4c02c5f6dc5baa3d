"""The pipeline split is given in more than one way.

Megatron takes one of three: a layout, counts for the first and last stage, or the
`account_for_*_in_pipeline_split` flags. The second one usually comes from the base recipe.
"""

from parlint.api import Context, Data, Finding, Fix, Rule, Severity, keys, series

rule = Rule("conflicting-pipeline-split", Severity.ERROR, __doc__, upstream="TransformerConfig.__post_init__")

# The settings of each way, with the value that turns them off.
_WAYS: tuple[dict[str, Data], ...] = (
    {keys.LAYOUT: None},
    {keys.FIRST_STAGE: None, keys.LAST_STAGE: None},
    {keys.EMBEDDING_IN_SPLIT: False, keys.LOSS_IN_SPLIT: False},
)


@rule.check
def one_way(c: Context) -> Finding | None:
    given = ({key: off for key, off in way.items() if c.get(key) not in (None, off)} for way in _WAYS)
    if len(ways := [way for way in given if way]) < 2:
        return None
    kept = next((way for way in ways if any(map(c.writes, way))), ways[0])
    dropped = {key: off for way in ways if way is not kept for key, off in way.items()}
    return Finding(
        f"{series(map(c.spell, kept), 'and')} cannot be combined with {series(map(c.spell, dropped), 'and')}",
        blame=[*dropped, *kept],
        help="each gives the whole split, so keep one and unset the rest",
        fix=Fix(dropped),
    )
