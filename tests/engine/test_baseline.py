import pytest

from samples import BAD_GPU_COUNT, NO_SP, WIDE_TP, rules_in
from support import commit, run, write

BASELINE = ".parlint-baseline.json"


@pytest.fixture
def adopted(tmp_path):
    commit(tmp_path, {"configs/a.yaml": WIDE_TP, "configs/b.yaml": NO_SP})
    assert run("check", "--write-baseline", cwd=tmp_path).code == 0
    return tmp_path


def test_old_findings_pass_and_are_counted(adopted):
    result = run("check", "--format=json", cwd=adopted)
    assert (result.code, result.json["findings"]) == (0, [])
    assert result.json["baselined"] >= 2
    assert run("check", "--no-baseline", cwd=adopted).code == 1


def test_it_survives_moved_lines_new_numbers_and_another_folder(adopted):
    write(adopted, {"configs/a.yaml": "# a comment\n" + WIDE_TP.replace("16", "32")})
    assert run("check", "a.yaml", cwd=adopted / "configs").code == 0


def test_new_findings_still_fail(adopted):
    write(adopted, {"configs/c.yaml": WIDE_TP, "configs/b.yaml": WIDE_TP})
    findings = run("check", "--format=json", cwd=adopted).json["findings"]
    assert [f["path"] for f in findings if f["rule"] == "cross-node-tp"] == [
        "configs/b.yaml",
        "configs/c.yaml",
    ]


def test_a_note_does_not_cover_a_warning(tmp_path):
    write(tmp_path, {"a.yaml": NO_SP.replace("  sequence_parallel: false  # for now\n", "")})
    run("check", "--write-baseline", cwd=tmp_path)
    assert "missing-sequence-parallel" in (tmp_path / BASELINE).read_text()
    write(tmp_path, {"a.yaml": NO_SP})
    assert rules_in(run("check", "--format=json", cwd=tmp_path)) == ["missing-sequence-parallel"]


@pytest.mark.parametrize("narrowed", [["configs/c.yaml"], ["--select=invalid-value"]])
def test_writing_for_part_of_the_project_keeps_the_rest(adopted, narrowed):
    write(adopted, {"configs/c.yaml": BAD_GPU_COUNT})
    run("check", *narrowed, "--write-baseline", cwd=adopted)
    assert run("check", "configs/a.yaml", "configs/b.yaml", cwd=adopted).code == 0


def test_format_1_opens(tmp_path):
    entry = '{"path": "a.yaml", "config": "", "rule": "cross-node-tp", "severity": "warning", "message": "x"}'
    write(tmp_path, {"a.yaml": WIDE_TP, BASELINE: f'{{"format": 1, "findings": [{entry}]}}'})
    assert run("check", cwd=tmp_path).code == 0


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 2, "findings": []}'])
def test_a_broken_baseline_is_reported_and_not_overwritten(tmp_path, text):
    write(tmp_path, {"a.yaml": WIDE_TP, BASELINE: text})
    for flags in ([], ["--write-baseline"]):
        result = run("check", *flags, cwd=tmp_path)
        assert result.code == 2
        assert BASELINE in result.err
    assert (tmp_path / BASELINE).read_text() == text
