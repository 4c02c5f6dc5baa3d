"""Layer splits that work, for the help of the pipeline rules."""

from parlint.api import Context, Data, Quirk, has_quirk, keys, pattern


def layer_unit(c: Context) -> int:
    """How many layers must stay together on a stage."""
    return 2 if has_quirk(c, Quirk.PAIRS_LAYERS) and pattern(c) else 1


def end_stages(c: Context) -> dict[str, Data] | None:
    """Counts for the first and last stage that leave the others an even share, as level as possible."""
    pp, vpp = c[keys.PP], c[keys.VPP]
    unit = layer_unit(c) * (vpp or 1)
    units, left_over = divmod(c[keys.LAYERS], unit)
    if left_over or pp < 2 or units < pp:
        return None
    if pp == 2:
        # Naming both of two stages fails under VPP, and one count says as much.
        return {keys.FIRST_STAGE: (units - units // 2) * unit, keys.LAST_STAGE: None}
    middle = -(-units // pp)
    if units - middle * (pp - 2) < 2:
        middle -= 1
    ends = units - middle * (pp - 2)
    if ends > 2 * (middle + 1) and not pattern(c):  # a layout spreads them better
        return None
    return {keys.FIRST_STAGE: (ends - ends // 2) * unit, keys.LAST_STAGE: ends // 2 * unit}


def describe_ends(ends: dict[str, Data]) -> str:
    last = (
        f" and {ends[keys.LAST_STAGE]} in the last" if ends[keys.LAST_STAGE] else " and leave the last unset"
    )
    return f"put {ends[keys.FIRST_STAGE]} layers in the first stage{last}"


def even_layout(c: Context, stages: int) -> str:
    """A layout string for this model. The stages at the ends, which hold more besides, get fewer layers."""
    unit = layer_unit(c)
    share, extra = divmod(c[keys.LAYERS] // unit, stages)
    if stages == 1:
        return f"E{_repeat('t', share * unit)}{_repeat('m', c[keys.MTP] or 0)}L"
    fuller = min(extra, stages - 2)
    middle = [(share + 1, fuller), (share, stages - 2 - fuller)]
    text = f"E{_repeat('t', (share + extra - fuller) * unit)}|"
    for size, number in middle:
        stage = f"{_repeat('t', size * unit)}|"
        text += stage * number if number < 2 else f"({stage})*{number}"
    return f"{text}{_repeat('t', share * unit)}{_repeat('m', c[keys.MTP] or 0)}L"


def _repeat(letter: str, number: int) -> str:
    return letter * number if number < 3 else f"{letter}*{number}"
