"""The figures in docs/memory.md are those that the code gives."""

import re
import runpy

from support import ROOT, run

PAGE = (ROOT / "docs" / "memory.md").read_text(encoding="utf-8")


def test_the_accuracy_tables(capsys):
    runpy.run_path(str(ROOT / "benchmarks" / "memory_accuracy.py"), run_name="__main__")
    assert capsys.readouterr().out in PAGE


def test_the_worked_example(tmp_path):
    (tmp_path / "run.yaml").write_text(PAGE.split("```yaml\n")[1].split("```")[0])
    stage = run("show", "run.yaml", "--format", "json", cwd=tmp_path).json["configs"][0]["memory"]["stages"][
        0
    ]
    assert f"| Total | 38 | {stage['peak_bytes'] / 1e9:.1f} |" in PAGE
    assert all(
        re.search(rf"  {term['name']} +{term['bytes'] / 2**30:.2f}  ", PAGE) for term in stage["terms"]
    )
