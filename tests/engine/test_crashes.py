"""A crash costs only the rule or the file that it happened in."""

import os

import pytest

from parlint.api import Rule, Severity
from parlint.engine import parallel, selection
from parlint.load import loader
from samples import WIDE_TP, rules_in
from support import run, write


def test_in_a_rule(tmp_path, monkeypatch):
    rule = Rule("broken", Severity.NOTE, "A test rule.")
    rule.check(lambda c: 1 / 0)
    rules = [rule, *selection.load_rules()]
    monkeypatch.setattr(selection, "load_rules", lambda: rules)
    result = run("check", "--format=json", "--no-cache", cwd=write(tmp_path, {"a.yaml": WIDE_TP}))
    assert rules_in(result) == ["cross-node-tp", "internal-error"]
    assert "the rule broken crashed: ZeroDivisionError" in result.out


def test_in_a_reader(tmp_path, monkeypatch):
    load_file = loader.load_file
    monkeypatch.setattr(
        loader, "load_file", lambda path, *rest: load_file(path, *rest) if "b.y" in path else [][0]
    )
    result = run("check", "--format=json", cwd=write(tmp_path, {"a.yaml": WIDE_TP, "b.yaml": WIDE_TP}))
    found = [(item["path"], item["rule"]) for item in result.json["findings"] if item["severity"] != "note"]
    assert found == [("a.yaml", "internal-error"), ("b.yaml", "cross-node-tp")]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs worker processes")
def test_of_a_whole_process(monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    results = parallel.map_in_order(lambda n: os._exit(9) if n == 17 else n, range(60), lambda n: "lost")
    assert list(results) == [*range(17), "lost", *range(18, 60)]
