"""The plugin in the manual works as it is printed."""

import re

from parlint.api import keys
from parlint.engine.run import run_rules
from support import ROOT, recipe


def test_the_example_rule_fires_and_its_fix_settles():
    page = (ROOT / "docs" / "writing-a-rule.md").read_text(encoding="utf-8")
    module = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], module)
    config = recipe({keys.GBS: 64, keys.SEQ: 4096})

    (finding,) = run_rules(config, [module["rule"]]).findings

    assert finding.message == "a step has only 262,144 tokens"
    assert finding.help == "set train.global_batch_size to 256"
    assert run_rules(config.with_values(finding.fix.values), [module["rule"]]).findings == []
