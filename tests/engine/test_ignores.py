import pytest

from samples import CHILDREN, CLEAN, SHARED_BASE, rules_in
from support import run, write

TP = "  tensor_model_parallel_size: 16"
SP = "  sequence_parallel: true"
IGNORE = "# parlint: ignore[cross-node-tp] one big switch"


def check(tmp_path, *lines):
    write(tmp_path, {"a.yaml": "\n".join(lines) + "\n"})
    return run("check", "--format=json", cwd=tmp_path)


@pytest.mark.parametrize(
    "lines",
    [
        ["model:", SP, f"{TP}  {IGNORE}"],
        ["model:", SP, f"  {IGNORE}", TP],
        ["model:", SP, f"  {IGNORE}", "  # and more words", TP],
        ["# parlint: gpus=32", IGNORE, "model:", SP, TP],
        ["model:", SP, f"{TP}  # wide  # parlint: ignore[unknown-key, cross-node-tp]"],
    ],
)
def test_a_comment_silences_a_finding(tmp_path, lines):
    assert rules_in(check(tmp_path, *lines)) == []


def test_a_comment_on_another_line_does_not(tmp_path):
    result = check(tmp_path, "model:", f"  hidden_dropout: 0.0  {IGNORE}", TP, SP)
    assert rules_in(result) == ["cross-node-tp"]


def test_a_stale_comment_is_a_note(tmp_path):
    result = check(tmp_path, CLEAN, IGNORE)
    assert [(f["rule"], f["severity"]) for f in result.json["findings"]] == [("unused-ignore", "note")]
    assert result.code == 0


def test_a_comment_for_a_rule_that_could_not_run_is_not_stale(tmp_path):
    result = check(tmp_path, "# parlint: ignore[cross-node-tp]", "train:", "  global_batch_size: 8")
    assert result.json["configs"] == 1
    assert result.json["findings"] == []


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("ignore[cross-node-pt]", "did you mean cross-node-tp"),
        ("ignore", "name the rule"),
        ("nodse=8", "did you mean nodes"),
        ("gpus=many", "expected a whole number"),
        ("gpu=h9000", "unknown GPU"),
    ],
)
def test_a_mistake_in_a_comment_is_reported(tmp_path, comment, words):
    (finding,) = check(tmp_path, CLEAN, f"# parlint: {comment}").json["findings"]
    assert finding["rule"] == "invalid-comment"
    assert words in finding["message"]


def test_what_recipes_inherit_from_one_line_is_reported_once(tmp_path):
    write(tmp_path, {"base.py": SHARED_BASE, "runs.py": CHILDREN})
    findings = run("check", "runs.py", "--format=json", cwd=tmp_path).json["findings"]
    (finding,) = (item for item in findings if item["rule"] == "missing-sequence-parallel")
    assert (finding["path"], finding["line"]) == ("base.py", 7)
    assert finding["configs"] == ["small_config", "large_config"]


def test_a_comment_above_one_recipe_is_for_that_one(tmp_path):
    comments = "# parlint: ignore[missing-sequence-parallel]\n# parlint: gpus=64\n"
    write(
        tmp_path, {"base.py": SHARED_BASE, "runs.py": CHILDREN.replace("def large", comments + "def large")}
    )
    findings = run("check", "runs.py", "--format=json", cwd=tmp_path).json["findings"]
    assert [f["configs"] for f in findings if f["rule"] == "missing-sequence-parallel"] == [["small_config"]]
    configs = run("show", "runs.py", "--format=json", cwd=tmp_path).json["configs"]
    assert [config["gpus"] for config in configs] == [None, 64]
