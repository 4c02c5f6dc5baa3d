"""The size of the embedding table, after Bridge's `_validate_and_set_vocab_size`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from parlint.core.values import Undetermined
from parlint.recipe import keys
from parlint.recipe.derived import derived
from parlint.recipe.dialect import Trait

if TYPE_CHECKING:
    from parlint.recipe.view import View

FROM_TOKENIZER = "tokenizer.use_tokenizer_vocab_size"
TOKENIZER_SIZE = "tokenizer.vocab_size"
MULTIPLE = "model.make_vocab_size_divisible_by"


def is_padded(view: View) -> bool:
    """Whether the vocabulary is rounded up to suit TP."""
    if view.has(Trait.PADS_VOCABULARY) or view[keys.VOCAB] is None:
        return True
    if not view.has(Trait.CONTAINER_CHECKS):
        return bool(view["model.should_pad_vocab"])
    return view.release.bridge >= (0, 6) and bool(view[FROM_TOKENIZER])


def tokenizer_size(view: View) -> int | None:
    """How many tokens the tokenizer has. Only a null tokenizer says so in the config."""
    if view.get("tokenizer.tokenizer_type") != "NullTokenizer":
        return None
    size: int | None = view.get(TOKENIZER_SIZE)
    return size


@derived
def vocabulary(view: View) -> int:
    """The rows of the embedding table as built. The model's own size stands in for a tokenizer's."""
    padded = is_padded(view)
    size = (padded and tokenizer_size(view)) or view[keys.VOCAB] or view.get(TOKENIZER_SIZE)
    if not size or size < 1:
        raise Undetermined(keys.VOCAB, "it comes from the tokenizer")
    step = max(1, view[MULTIPLE] or 1) * view[keys.TP] if padded else 1
    return int(-(-size // step) * step)
