"""Findings whose wording or severity turns on details."""

import pytest

from parlint.api import Context, Severity, keys, memory
from parlint.core.values import Unknown, Value
from parlint.engine.plugins import load_rules
from parlint.engine.run import run_rules
from support import recipe

MODEL = {keys.LAYERS: 32, keys.HIDDEN: 2048, keys.HEADS: 16, keys.VOCAB: 32000, keys.PRECISION: "bf16_mixed"}
LONG = {**MODEL, keys.SEQ: 16384, keys.DATA_SEQ: 16384, keys.MBS: 4, keys.GBS: 64}
TEXT, IMAGES = ({keys.DATASET: name} for name in ("GPTSFTDatasetConfig", "DirectHFSFTDatasetConfig"))


def only(name, config):
    (finding,) = run_rules(config, [rule for rule in load_rules() if rule.name == name]).findings
    return finding


@pytest.mark.parametrize(
    ("values", "capped"),
    [
        ({}, False),
        (TEXT, True),
        ({**TEXT, keys.PP: 2}, True),
        ({**TEXT, "dataset.dataset_kwargs.pad_to_max_length": True}, False),
        ({**TEXT, "dataset.enable_offline_packing": True}, False),
        (IMAGES, True),
        ({**IMAGES, "dataset.pad_to_max_length": True}, False),
        ({**IMAGES, keys.PP: 2}, False),
        ({**IMAGES, keys.HIDDEN: 8192}, False),  # the state alone overflows
    ],
)
def test_running_out_of_memory_is_a_note_where_the_length_is_a_cap(values, capped):
    finding = only("out-of-memory", recipe({**LONG, **values}, gpus=8, gpu="h100"))
    assert finding.severity is (Severity.NOTE if capped else Severity.WARNING)
    assert finding.message.startswith("if samples reach the cap of 16,384 tokens") == capped


def test_a_peak_is_never_above_its_own_figure():
    config = recipe(LONG, gpus=8, gpu="h100")
    view = Context(config).estimate
    capacity = peak = memory.peak_bytes(view)
    for _ in range(5):
        capacity = peak + memory.allowance(view, capacity) - 1000
    finding = only("out-of-memory", config.with_values({keys.GPU_MEMORY: capacity}))
    assert "just above" in finding.message
    assert finding.message.count("GiB") == 1


@pytest.mark.parametrize(
    ("pp", "last", "message"),
    [
        (1, 18, "the layers are split into a first and a last stage, but PP 1 has only one stage"),
        (2, 14, "PP 2 with 14 in the first and 14 in the last stage holds 28 layers, but the model has 32"),
        (4, 18, "14 in the first and 18 in the last stage take all 32 layers, so PP 4 has 2 empty stages"),
    ],
)
def test_stale_stage_counts_explain_themselves(pp, last, message):
    config = recipe({**MODEL, keys.PP: pp, keys.FIRST_STAGE: 14, keys.LAST_STAGE: last})
    assert only("indivisible-layers", config).message == message


def test_lengths_may_differ_for_a_dataset_of_unknown_class():
    config = recipe({**LONG, keys.DATA_SEQ: 2048})
    custom = config._replace(settings={**config.settings, keys.DATASET: Value(Unknown("it is computed"))})
    assert only("mismatched-sequence-length", config).severity is Severity.ERROR
    assert only("mismatched-sequence-length", custom).severity is Severity.WARNING
