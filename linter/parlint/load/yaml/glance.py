"""What the bare text of a file says, where parsing it would be wasteful or has failed."""

from __future__ import annotations

import re

_SETTING = (
    r"(?:(?:tensor|pipeline|expert)[_-]model|context)[_-]parallel[_-]size|sequence_parallel"
    r"|recompute_granularity|megatron_cfg|MODEL_ARGS"
)
_HINT = re.compile(
    rf"{_SETTING}|_parallel_size|_batch_size|num_attention_heads|seq_length|megatron\.bridge|parlint:"
    r"""|(?:^ *|[{,] *)["']?(?:defaults|recipe|model|train|dataset|optimizer|ddp|mixed_precision)["']? *:""",
    re.M,
)
_KEY = rf"""(?:^[ \t]*|[{{,] *)["']?(?:--)?(?:{_SETTING})\b"""
_SECTION = r"^(?:train|policy):[\s\S]{0,2000}?(?:global|micro)_batch_size"
_OWN = r"#\s*parlint:|_target_: *megatron\.bridge|^defaults: *\[?\S+\.ya?ml"
_FOREIGN = r"\{\{|\{%|^(?:apiVersion|jobs|stages):|nemo_automodel"


def may_be_training(text: str) -> bool:
    """False only for a file that no dialect would recognise."""
    return _HINT.search(text) is not None


def looks_like_training(text: str) -> bool:
    """Whether a file that cannot be parsed was meant as a training config, and not as a template for one."""
    if re.search(_FOREIGN, re.sub(r"(?m)#.*", "", text), re.M):
        return False
    return any(re.search(pattern, text, re.M) for pattern in (_KEY, _SECTION, _OWN))
