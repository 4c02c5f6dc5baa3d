import pytest

from parlint.engine.plugins import load_rules
from parlint.engine.run import run_rules
from parlint.fit.splits import split
from parlint.recipe import keys
from parlint.recipe.view import View
from support import recipe


def placed(model, pp, vpp=None):
    values = {keys.PP: pp, keys.MBS: 1, keys.GBS: pp, keys.SEQ: 4096, keys.PRECISION: "bf16_mixed"}
    config = recipe(values, model=model, gpus=pp)
    return config, split(View(config, assuming=True), pp, vpp)


@pytest.mark.parametrize(
    ("model", "pp", "expected"),
    [
        ("Meta-Llama-3-70B", 8, {}),
        ("Meta-Llama-3-70B", 6, {keys.FIRST_STAGE: 12, keys.LAST_STAGE: 12}),
        ("Meta-Llama-3.1-405B", 8, {keys.EMBEDDING_IN_SPLIT: True, keys.LOSS_IN_SPLIT: True}),
        ("DeepSeek-V3", 16, {keys.LAYOUT: "Et*4|(t*4|)*14tmL"}),
    ],
)
def test_the_simplest_notation_is_chosen(model, pp, expected):
    assert {key: data for key, data in placed(model, pp)[1].items() if data} == expected


@pytest.mark.parametrize(
    "model", ["Qwen3-4B", "DeepSeek-V3", "Qwen3.5-35B-A3B", "NVIDIA-Nemotron-3-Super-120B-A12B-BF16"]
)
def test_every_split_is_legal(model):
    splits = [placed(model, pp, vpp) for pp in (2, 3, 4, 7, 16) for vpp in (None, 2, 5)]
    made = [config.with_values(values) for config, values in splits if values]
    assert len(made) > 10
    for config in made:
        findings = run_rules(config, load_rules()).findings
        assert [finding.message for finding in findings if finding.severity == "error"] == []
