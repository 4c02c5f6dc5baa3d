import codecs
import os
import random
import stat

import pytest

from parlint.api import Finding, Fix, Rule, Severity, keys
from parlint.engine import selection
from samples import CHILDREN, CLEAN, NO_SP, SHARED_BASE, rules_in
from support import run, write

UNEVEN_BATCH = CLEAN.replace("256", "250")
SP_OFF = CLEAN.replace(
    "tensor_model_parallel_size: 1", "tensor_model_parallel_size: 2\n  sequence_parallel: false # x"
)


def test_only_the_value_changes(tmp_path):
    path = tmp_path / "a.yaml"
    before = codecs.BOM_UTF8 + SP_OFF.replace("\n", "\r\n").encode()
    path.write_bytes(before)
    path.chmod(0o640)
    result = run("check", "--fix", cwd=tmp_path)
    assert path.read_bytes() == before.replace(b"false", b"true")
    assert (result.code, stat.S_IMODE(path.stat().st_mode), os.listdir(tmp_path)) == (0, 0o640, ["a.yaml"])
    assert "Fixed 1 finding in 1 file" in result.out


def test_a_missing_setting_is_one_new_line(tmp_path):
    before = SP_OFF.replace("  sequence_parallel: false # x\n", "")
    write(tmp_path, {"a.yaml": before})
    run("check", "--fix", cwd=tmp_path)
    assert (tmp_path / "a.yaml").read_text().replace("  sequence_parallel: true\n", "", 1) == before
    assert run("check", cwd=tmp_path).code == 0


def test_python(tmp_path):
    recipe = SHARED_BASE.replace("common", "my_config")
    write(tmp_path, {"a.py": recipe})
    run("check", "--fix", cwd=tmp_path)
    assert (tmp_path / "a.py").read_text() == recipe.replace("False", "True")


def test_a_shared_base_is_not_edited_for_its_children(tmp_path):
    write(tmp_path, {"base.py": SHARED_BASE, "runs.py": CHILDREN})
    assert run("check", "runs.py", "--fix", cwd=tmp_path).code == 0
    assert (tmp_path / "base.py").read_text() == SHARED_BASE
    assert (tmp_path / "runs.py").read_text().count("cfg.model.sequence_parallel = True") == 2


def test_a_change_to_the_experiment_needs_asking_for(tmp_path):
    write(tmp_path, {"a.yaml": UNEVEN_BATCH})
    assert run("check", "--fix", cwd=tmp_path).code == 1
    assert (tmp_path / "a.yaml").read_text() == UNEVEN_BATCH
    assert run("check", "--fix", "--unsafe-fixes", cwd=tmp_path).code == 0


def test_diff_previews_and_writes_nothing(tmp_path):
    write(tmp_path, {"a.yaml": SP_OFF})
    result = run("check", "--diff", cwd=tmp_path)
    assert "+  sequence_parallel: true # x" in result.out.splitlines()
    assert (result.code, (tmp_path / "a.yaml").read_text()) == (1, SP_OFF)


def test_a_link_stays_a_link(tmp_path):
    write(tmp_path, {"real.txt": SP_OFF})
    (tmp_path / "a.yaml").symlink_to("real.txt")
    run("check", "--fix", cwd=tmp_path)
    assert (tmp_path / "a.yaml").is_symlink()
    assert "sequence_parallel: true" in (tmp_path / "real.txt").read_text()


@pytest.mark.parametrize("values", [{keys.MBS: 2}, {keys.GBS: 250}], ids=["no cure", "a new error"])
def test_a_fix_that_does_not_hold_up_is_dropped(tmp_path, monkeypatch, values):
    rule = Rule("large-batch", Severity.WARNING, "A test rule.")
    rule.check(lambda c: Finding("large", fix=Fix(values, safe=True)) if c[keys.GBS] > 255 else None)
    rules = [*selection.load_rules(), rule]
    monkeypatch.setattr(selection, "load_rules", lambda: rules)
    write(tmp_path, {"a.yaml": CLEAN})
    result = run("check", "--fix", "--no-cache", "--select=large-batch", "--format=json", cwd=tmp_path)
    assert rules_in(result) == ["large-batch"]
    assert (tmp_path / "a.yaml").read_text() == CLEAN


def test_fixes_settle_and_never_add_an_error(tmp_path):
    dice, fixed = random.Random(7), 0
    for number in range(30):
        text = CLEAN if number % 4 else NO_SP
        for old, choices in {
            "tensor_model_parallel_size: 1": [1, 2, 3, 4, 16],
            "pipeline_model_parallel_size: 1": [1, 2, 5],
            "global_batch_size: 256": [256, 250, 7],
            "dataset:\n  seq_length: 2048": [2048, 4096],
        }.items():
            text = text.replace(old, f"{old.rpartition(' ')[0]} {dice.choice(choices)}")
        path = write(tmp_path, {"a.yaml": text}) / "a.yaml"
        before = run("check", path, "--format=json").json["findings"]
        after = run("check", path, "--format=json", "--fix", "--unsafe-fixes").json["findings"]
        once = path.read_text()
        run("check", path, "--fix", "--unsafe-fixes")
        assert path.read_text() == once
        errors = [{f["rule"] for f in found if f["severity"] == "error"} for found in (before, after)]
        assert errors[1] <= errors[0]
        fixed += once != text
    assert fixed >= 10


def test_dependents_are_checked_but_not_edited(tmp_path):
    child = "defaults: a.yaml\nmodel:\n  sequence_parallel: false\n"
    write(tmp_path, {"a.yaml": SP_OFF, "b.yaml": child})
    result = run("check", "a.yaml", "--fix", "--dependents", "--format=json", cwd=tmp_path)
    assert [item["path"] for item in result.json["findings"] if item["severity"] == "warning"] == ["b.yaml"]
    assert (tmp_path / "b.yaml").read_text() == child
