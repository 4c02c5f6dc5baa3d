import shutil

import pytest

from samples import CLEAN
from support import commit, git, run

LOCAL = ("-c", "protocol.file.allow=always")


def child(stages, base="vendor/mid.yaml"):
    return {"run.yaml": f"defaults: {base}\nmodel:\n  pipeline_model_parallel_size: {stages}\n"}


def bump(folder, layers):
    commit(folder / "vendor", {"base.yaml": CLEAN.replace("num_layers: 24", f"num_layers: {layers}")})
    commit(folder, {}, f"use {layers} layers")


@pytest.fixture
def team(tmp_path):
    commit(tmp_path / "library", {"base.yaml": CLEAN, "mid.yaml": "defaults: base.yaml\n"})
    folder = tmp_path / 'a:"team"'
    commit(folder, {"notes.md": ""})
    git(folder, *LOCAL, "submodule", "-q", "add", "../library", "vendor")
    git(folder, "config", "-f", ".gitmodules", "submodule.vendor.ignore", "all")
    commit(folder, child(4))
    git(folder, "config", "submodule.vendor.ignore", "none")
    return folder


def review(folder):
    return run("review", "HEAD^", "--format", "json", cwd=folder).json


def rules(findings):
    return {item["rule"] for item in findings}


def test_a_base_in_a_submodule_is_read(team):
    commit(team, child(5))
    assert "indivisible-layers" in rules(review(team)["findings_gained"])


def test_a_bump_is_seen_by_review_diff_and_log(team):
    bump(team, 26)
    git(team, "config", "--unset", "submodule.vendor.ignore")
    found = review(team)
    assert [item["path"] for item in found["configs"]] == ["run.yaml"]
    assert ("indivisible-layers" in rules(found["findings_gained"]), found["submodules_lacking"]) == (
        True,
        [],
    )
    assert "num_layers 24 -> 26" in run("diff", "HEAD^:run.yaml", "run.yaml", cwd=team).out
    assert "No setting differs" in run("diff", "HEAD:run.yaml", "run.yaml", cwd=team).out
    log = run("log", "run.yaml", "--format", "json", cwd=team).json
    assert (log["commits"][0]["subject"], log["commits"][0]["settings"]) == (
        "use 26 layers",
        ["model.num_layers"],
    )


def test_a_submodule_that_is_gone_or_not_checked_out_is_read_from_the_clone(team, tmp_path):
    git(team, "rm", "-qf", "vendor")
    commit(team, {"base.yaml": CLEAN, **child(4, "base.yaml")})
    git(team, "worktree", "add", "-q", "--detach", str(tmp_path / "linked"))
    for folder in (team, tmp_path / "linked"):
        found = review(folder)
        assert ([x for x in found["configs"] if x["status"] != "added"], found["submodules_lacking"]) == (
            [],
            [],
        )


def test_a_submodule_in_a_submodule(team):
    git(team / "vendor", *LOCAL, "submodule", "-q", "add", str(team.parent / "library"), "inner")
    commit(team / "vendor", {})
    commit(team, child(5, "vendor/inner/base.yaml"))
    assert "indivisible-layers" in rules(review(team)["findings_gained"])


def test_it_says_which_commits_it_lacks(team, tmp_path):
    bump(team, 26)
    git(tmp_path, "clone", "-q", str(team), "clone")
    clone = tmp_path / "clone"
    found = review(clone)
    assert (found["notable"], found["partly_read"]) == (True, ["run.yaml"])
    assert git(team / "vendor", "rev-parse", "HEAD") in [x["commit"] for x in found["submodules_lacking"]]
    assert "lacks 2 commits of the submodule `vendor`" in run("review", "HEAD^", cwd=clone).out
    assert "lacks 2 commits of the submodule vendor" in run("log", "run.yaml", cwd=clone).out
    assert "of the submodule vendor" in run("diff", "HEAD^:run.yaml", "run.yaml", cwd=clone).err
    assert "of the submodule vendor" in run("check", "HEAD:run.yaml", cwd=clone).err
    assert not run("check", "HEAD:run.yaml", cwd=team).err


def test_an_error_is_not_fixed_by_a_commit_that_is_not_at_hand(team):
    commit(team, child(5))
    git(team, "update-index", "--cacheinfo", f"160000,{'1' * 40},vendor")
    git(team, "commit", "-qm", "bump")
    found = review(team)
    assert (found["findings_lost"], "indivisible-layers" in rules(found["findings_hidden"])) == ([], True)
    assert "fixes" not in run("review", "HEAD^", cwd=team).out


def test_a_branch_cannot_name_another_repository_as_its_submodule(team, tmp_path):
    private = commit(tmp_path / "private", {"mid.yaml": CLEAN})
    (team / ".gitmodules").write_text('[submodule "../../../private/.git"]\npath = vendor\n')
    git(team, "add", ".gitmodules")
    git(team, "update-index", "--cacheinfo", f"160000,{private},vendor")
    git(team, "commit", "-qm", "point elsewhere")
    shutil.rmtree(team / "vendor")
    (team / "vendor").symlink_to(tmp_path / "private")
    result = run("review", "HEAD^", "--format", "json", cwd=team)
    assert (result.json["configs"][0]["new"]["peak_bytes"], result.json["partly_read"]) == (
        None,
        ["run.yaml"],
    )


def test_a_link_in_a_submodule_does_not_lead_outside(team, tmp_path):
    (team / "vendor/mid.yaml").unlink()
    (team / "vendor/mid.yaml").symlink_to(tmp_path / "library/base.yaml")
    bump(team, 24)
    assert review(team)["configs"][0]["new"]["peak_bytes"] is None
