"""The plugin in the manual works as it is printed."""

import re
from types import FunctionType

from parlint import api
from parlint.api import keys
from parlint.engine.run import run_rules
from support import ROOT, recipe

PAGE = (ROOT / "docs" / "writing-a-rule.md").read_text(encoding="utf-8")


def test_the_example_rule_fires_and_its_fix_settles():
    module = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], module)
    config = recipe({keys.GBS: 64, keys.SEQ: 4096})

    (finding,) = run_rules(config, [module["rule"]]).findings

    assert finding.message == "a step has only 262,144 tokens"
    assert finding.help == "set train.global_batch_size to 256"
    assert run_rules(config.with_values(finding.fix.values), [module["rule"]]).findings == []


def names(text):
    return re.findall(r"`([A-Za-z_]+)[`(]", text)


def rows(heading):
    table = PAGE.partition(f"\n| {heading} |")[2].partition("\n\n")[0]
    found = [line.split("|")[1:3] for line in table.splitlines()[2:]]
    assert found
    return found


def test_every_listed_name_exists():
    wording = PAGE.partition(" word numbers")[0].rpartition("\n")[2]
    listed = [(api, name) for name in names(wording)]
    for first, second in rows("Module") + rows("Name"):
        owners = names(first)
        listed += [(api, name) for name in owners]
        if not isinstance(owner := getattr(api, owners[0]), FunctionType):
            listed += [(owner, name) for name in names(second)]
    context = api.Context(recipe({}))
    listed += [(context, name) for name in re.findall(r"`c\.(\w+)", PAGE)]
    listed += [(api.Finding, names(first)[0]) for first, _ in rows("Field")]

    assert len(listed) > 60
    assert [name for owner, name in listed if not hasattr(owner, name)] == []
    assert {name for owner, name in listed if owner is api} <= set(api.__all__)
