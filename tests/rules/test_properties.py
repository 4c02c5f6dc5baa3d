"""Seeded properties of the rules, on random configs that are mostly broken."""

import contextlib
import json
import random
import re
from functools import cache
from math import lcm

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parlint.api import Severity, keys, parse_layout
from parlint.core.values import Unknown, Value
from parlint.engine.plugins import load_rules
from parlint.engine.run import run_rules
from parlint.recipe.pipeline import chunks
from parlint.recipe.view import View
from support import load, recipe, write

RULES = load_rules()
STRICT = [rule for rule in RULES if rule.severity is Severity.ERROR]

ALWAYS = {
    keys.LAYERS: [12, 24, 30, 32, 61],
    keys.HIDDEN: [2048, 2880],
    keys.HEADS: [24, 32, 40],
    keys.KV_GROUPS: [2, 4, 8],
    keys.FFN: [8192, 5500],
    keys.VOCAB: [32000, 50257],
    keys.TP: [1, 1, 2, 3, 4, 8, 16],
    keys.PP: [1, 1, 2, 3, 4, 8],
    keys.CP: [1, 1, 1, 2, 3],
    keys.SP: [True, False],
    keys.MBS: [1, 2, 3],
    keys.GBS: [8, 48, 256],
    keys.SEQ: [4096, 4100, 32768],
    keys.DATA_SEQ: [4096],
    keys.PRECISION: ["bf16_mixed", "bf16_with_mxfp8_mixed"],
}
SOMETIMES = {
    keys.VPP: [1, 2, 3],
    keys.EP: [2, 6, 8],
    keys.ETP: [1, 2],
    keys.EXPERTS: [8, 60],
    keys.MTP: [1, 2],
    keys.FIRST_STAGE: [2, 5],
    keys.LAST_STAGE: [2, 6],
    keys.LOSS_IN_SPLIT: [True],
    keys.LAYOUT: ["Et*12|t*12L", "Et*6|(t*6|)*2t*6mL"],
    keys.RECOMPUTE: ["full", "selective"],
    keys.RECOMPUTE_LAYERS: [1, 2],
    keys.RECOMPUTE_MODULES: [["moe"], ["mla_up_proj", "mlp"]],
    "model.cp_comm_type": ["a2a", "a2a+p2p"],
    "model.overlap_p2p_comm": [True],
    "model.overlap_moe_expert_parallel_comm": [True],
    "model.moe_token_dispatcher_type": ["flex", "allgather"],
    "model.cpu_offloading": [True],
    "ddp.num_distributed_optimizer_instances": [2, 3],
    "ddp.use_megatron_fsdp": [True],
}


def draw(seed):
    rng = random.Random(seed)
    values = {key: rng.choice(choices) for key, choices in ALWAYS.items()}
    values.update({key: rng.choice(choices) for key, choices in SOMETIMES.items() if rng.random() < 0.2})
    return values, rng.choice([8, 24, 64])


@cache
def random_recipes():
    return [recipe(values, gpus=gpus) for values, gpus in map(draw, range(200))]


def errors(config, *names):
    findings = run_rules(config, [rule for rule in STRICT if not names or rule.name in names]).findings
    return [finding for finding in findings if finding.severity is Severity.ERROR]


def test_a_fix_removes_its_finding():
    fixed = set()
    for config in random_recipes():
        for finding in errors(config):
            if finding.fix:
                after = errors(config.with_values(finding.fix.values), finding.rule)
                assert finding.message not in [other.message for other in after], finding
                fixed.add(finding.rule)
    assert len(fixed) >= 15


@pytest.mark.parametrize(
    ("key", "listed", "rules"),
    [
        (keys.TP, r"use TP ([\d, or]+)", ("indivisible-heads", "indivisible-width")),
        (keys.PP, r"use PP ([\d, or]+)", ("indivisible-layers",)),
        (keys.VPP, r"use VPP ([\d, or]+)", ("indivisible-layers",)),
        (keys.EP, r"use EP ([\d, or]+)", ("indivisible-experts",)),
        (keys.GPUS, r"such as ([\d, or]+)", ("indivisible-gpu-count",)),
        (keys.GBS, r"such as ([\d, or]+)", ("indivisible-batch",)),
        (keys.GBS, r"use global batch ([\d, or]+)", ("too-few-microbatches", "indivisible-batch")),
    ],
)
def test_every_suggested_value_works(key, listed, rules):
    tried = 0
    for config in random_recipes():
        for finding in errors(config, *rules):
            for number in re.findall(r"\d+", "".join(re.findall(listed, finding.help))):
                left = errors(config.with_values({key: int(number)}), *rules)
                assert [other for other in left if not other.message.startswith("ETP")] == [], finding
                tried += 1
    assert tried


@pytest.mark.parametrize("layers", [7, 30, 61, 94])
@pytest.mark.parametrize("vpp", [None, 2])
def test_suggested_splits_and_layouts_hold_every_layer(layers, vpp):
    rules = ("indivisible-layers", "invalid-layout", "conflicting-pipeline-split")
    for pp in (2, 3, 4, 8, 16):
        for wrong in ({}, {keys.LAYOUT: "Et|tL", keys.MTP: 1}, {keys.FIRST_STAGE: 1, keys.LAST_STAGE: 2}):
            config = recipe({keys.LAYERS: layers, keys.PP: pp, keys.VPP: vpp, **wrong})
            for finding in errors(config, *rules):
                mended = config.with_values(finding.fix.values)
                assert errors(mended, *rules) == [], finding
                assert sum(chunk.layers for rank in chunks(View(mended)) for chunk in rank) == layers


def test_forgetting_a_value_never_makes_a_valid_config_an_error():
    valid = 0
    for seed in range(250):
        values, _ = draw(seed)
        values.update({keys.SEQ: 4096, keys.GBS: 768, keys.VOCAB: 49152, keys.FFN: 12288, keys.SP: True})
        view = View(recipe(values))
        gpus = view[keys.PP] * lcm(view[keys.TP] * view[keys.CP], view[keys.EP] * view[keys.ETP])
        config = view.recipe.with_values({keys.GPUS: gpus})
        if errors(config):
            continue
        valid += 1
        for key in (*values, keys.GPUS):
            hidden = config._replace(settings={**config.settings, key: Value(Unknown("hidden"))})
            assert errors(hidden) == [], key
    assert valid >= 10


def test_wild_values_crash_no_rule():
    for seed in range(100):
        rng = random.Random(seed)
        values, gpus = draw(seed)
        numeric = [key for key, choices in {**ALWAYS, **SOMETIMES}.items() if type(choices[0]) is int]
        values.update({key: rng.choice([0, -1, None, 10**12, 1]) for key in rng.sample(numeric, 2)})
        findings = run_rules(recipe(values, gpus=gpus, gpu="h100"), RULES).findings
        assert [finding.message for finding in findings if finding.rule == "internal-error"] == [], values


def test_yaml_and_python_give_the_same_findings(tmp_path):
    for seed in range(12):
        values, gpus = draw(seed)
        sections = {}
        for key, value in values.items():
            section, _, name = key.partition(".")
            if name:
                sections.setdefault(section, {})[name] = value
        classes = {
            "model": "GPTModelProvider",
            "train": "TrainingConfig",
            "dataset": "GPTDatasetConfig",
            "ddp": "DistributedDataParallelConfig",
        }
        arguments = "".join(f"{name}={classes[name]}(**{fields!r}), " for name, fields in sections.items())
        imported = ", ".join([*classes.values()][1:])
        python = (
            "from megatron.bridge.models.gpt_provider import GPTModelProvider\n"
            f"from megatron.bridge.training.config import ConfigContainer, {imported}\n"
            "def trial_config():\n"
            f"    return ConfigContainer({arguments}mixed_precision={values[keys.PRECISION]!r})\n"
        )
        yaml = "".join(f"{name}: {json.dumps(fields)}\n" for name, fields in sections.items())
        write(
            tmp_path,
            {f"{seed}.py": python, f"{seed}.yaml": f"{yaml}mixed_precision: {values[keys.PRECISION]}\n"},
        )
        first, second = (
            [(x.rule, x.severity, x.message) for x in run_rules(load(path, gpus=gpus)[0], RULES).findings]
            for path in (tmp_path / f"{seed}.py", tmp_path / f"{seed}.yaml")
        )
        assert first == second != []


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("EtmL|()*,0129 ", max_size=30))
def test_the_layout_parser_gives_letters_or_a_reason(text):
    with contextlib.suppress(ValueError):
        assert set("".join(parse_layout(text))) <= set("EtmL")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("EtmL", max_size=5), min_size=1, max_size=6), st.integers(0, 9))
def test_a_repeated_group_expands_to_its_copies(stages, times):
    assert parse_layout(f"({'|'.join(stages)}|)*{times}L") == (*stages * times, "L")


@pytest.mark.parametrize("text", ["t*999999999999", "(t*9999|)*9999", "(" * 5000, "t*9" + "*9" * 50])
def test_a_layout_cannot_expand_without_end(text):
    with pytest.raises(ValueError, match=r"more than|longer than|is not one of"):
        parse_layout(text)
