import pytest

from samples import CHILDREN, CLEAN, NO_SP, SHARED_BASE
from support import FIXTURES, commit, run, write

TP = "model.tensor_model_parallel_size"
EXAMPLE = FIXTURES / "example"


def diff(*arguments, cwd):
    result = run("diff", *arguments, "--format=json", cwd=cwd)
    assert result.code == 0, result.err
    return result.json


def moves(report):
    return {change["setting"]: (change["old"], change["new"]) for change in report["changes"]}


def test_the_example_oom_is_explained():
    report = diff("old.yaml", "new.yaml", cwd=EXAMPLE)
    assert (report["old"]["memory"]["verdict"], report["new"]["memory"]["verdict"]) == ("fits", "oom")
    assert [item["rule"] for item in report["findings_gained"]] == ["out-of-memory"]
    assert [effect["name"] for effect in report["side_effects"]] == ["DP", "microbatches"]
    first = report["changes"][0]
    undone = run(
        "show", "new.yaml", "--set", f"{first['setting']}={first['old']}", "--format=json", cwd=EXAMPLE
    )
    assert first["undo_peak_bytes"] == undone.json["configs"][0]["memory"]["peak_bytes"]
    assert [item["rule"] for item in diff("new.yaml", "old.yaml", cwd=EXAMPLE)["findings_lost"]] == [
        "out-of-memory"
    ]


def test_a_file_against_itself_is_empty():
    assert run("diff", "old.yaml", "old.yaml", cwd=EXAMPLE).out == "No setting differs.\n"


def test_what_if(tmp_path):
    report = diff("a.yaml", "--set", "mbs=4", cwd=write(tmp_path, {"a.yaml": CLEAN}))
    assert moves(report) == {"train.micro_batch_size": (1, 4)}
    assert report["changes"][0]["why"] == "activations and logits ×4"
    assert run("diff", "a.yaml", cwd=tmp_path).code == 2


def test_a_config_that_would_not_start_says_so_first(tmp_path):
    result = run("diff", "a.yaml", "--set", "tp=3", cwd=write(tmp_path, {"a.yaml": CLEAN}))
    assert (result.code, result.out.startswith("It would no longer start")) == (0, True)


def test_an_illegal_undo_is_not_offered(tmp_path):
    old = CLEAN.replace("gpus=8", "gpus=6").replace("256", "240")
    new = old.replace("gpus=6", "gpus=8").replace(
        "pipeline_model_parallel_size: 1", "pipeline_model_parallel_size: 4"
    )
    report = diff("old.yaml", "new.yaml", cwd=write(tmp_path, {"old.yaml": old, "new.yaml": new}))
    legal = {change["setting"]: change["undo_peak_bytes"] is not None for change in report["changes"]}
    assert legal == {"gpus": False, "model.pipeline_model_parallel_size": True}


def test_without_an_architecture_it_explains_in_ratios(tmp_path):
    write(tmp_path, {"a.yaml": NO_SP + "train:\n  micro_batch_size: 1\n"})
    flags = ["a.yaml", "--set", "tp=2", "--set", "mbs=2"]
    report = diff(*flags, cwd=tmp_path)
    assert report["new"]["peak_bytes"] is None
    assert report["ratios"] == {"weights": 2, "activations": pytest.approx(2.9, abs=0.01)}  # SP is off
    with_sp = diff(*flags, "--set=sp=true", "--old-set=sp=true", cwd=tmp_path)
    assert with_sp["ratios"] == {"weights": 2, "activations": 4}
    assert "--model" in run("diff", *flags, cwd=tmp_path).out


def test_one_gpu_count_is_assumed_for_both_sides(tmp_path):
    report = diff("a.yaml", "--set", "pp=3", "--model=Qwen/Qwen3-8B", cwd=write(tmp_path, {"a.yaml": NO_SP}))
    assert report["old"]["assumed"]["gpus"] == report["new"]["assumed"]["gpus"] == 12


def test_yaml_against_python(tmp_path):
    override = "# parlint: recipe=qwen3_8b_pretrain_config\nmodel:\n  tensor_model_parallel_size: 2\n"
    write(tmp_path, {"a.yaml": override, "b.py": SHARED_BASE.replace("common", "my_config")})
    assert moves(diff("a.yaml", "b.py", cwd=tmp_path)) == {TP: (2, 4)}


def test_two_revisions_of_a_file_of_many_recipes(tmp_path):
    commit(tmp_path, {"base.py": SHARED_BASE, "runs.py": CHILDREN})
    commit(tmp_path, {"base.py": SHARED_BASE.replace("= 4", "= 2")})
    report = diff("HEAD^:runs.py", "runs.py", cwd=tmp_path)
    assert [moves(each) for each in [report, *report["more"]]] == [{TP: (4, 2)}] * 2
    assert report["new"]["peak_bytes"] > report["old"]["peak_bytes"]


def test_two_folders(tmp_path):
    files = {"a/same.yaml": CLEAN, "b/same.yaml": CLEAN, "a/gone.yaml": CLEAN}
    write(tmp_path, files | {"a/run.yaml": CLEAN, "b/run.yaml": CLEAN.replace("256", "512")})
    report = diff("a", "b", cwd=tmp_path)
    assert (report["new"]["path"], report["more"], report["removed"]) == ("b/run.yaml", [], ["a/gone.yaml"])


def test_a_side_that_cannot_be_read(tmp_path):
    result = run("diff", "a.yaml", "gone.yaml", cwd=write(tmp_path, {"a.yaml": CLEAN}))
    assert (result.code, "gone.yaml: cannot read the file" in result.err) == (2, True)


def test_a_finding_that_a_new_error_hides_is_not_shown_as_cured():
    broken = ("new.yaml", "--new-set", "gpus=7")
    report = diff(*broken, cwd=EXAMPLE)
    assert "out-of-memory" in [item["rule"] for item in report["findings_hidden"]]
    assert all(item in report["findings_lost"] for item in report["findings_hidden"])
    assert "hidden warning[out-of-memory]" in run("diff", *broken, cwd=EXAMPLE).out
    assert diff("new.yaml", "old.yaml", cwd=EXAMPLE)["findings_hidden"] == []
