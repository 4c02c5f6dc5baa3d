"""The model's vocabulary is smaller than the tokenizer's.

Bridge refuses a `model.vocab_size` that cannot hold every token. parlint knows a tokenizer's size only
for `NullTokenizer`, where the config gives it.
"""

from parlint.api import Context, Finding, Fix, Rule, Severity, Trait, keys, vocabulary

rule = Rule("vocabulary-too-small", Severity.ERROR, __doc__, upstream="setup._validate_and_set_vocab_size")


@rule.check
def holds_every_token(c: Context) -> Finding | None:
    if not c.has(Trait.CONTAINER_CHECKS) or not (tokens := vocabulary.tokenizer_size(c)):
        return None
    if vocabulary.is_padded(c) or c[keys.VOCAB] >= tokens:
        return None
    return Finding(
        f"the model's vocabulary has {c[keys.VOCAB]} entries, but the tokenizer has {tokens}",
        blame=[keys.VOCAB, vocabulary.TOKENIZER_SIZE],
        help=f"unset {c.spell(keys.VOCAB)} to take the tokenizer's size, padded to suit TP",
        fix=Fix({keys.VOCAB: None}),
    )
