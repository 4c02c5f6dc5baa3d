from samples import CHILDREN, CLEAN, SHARED_BASE, WIDE_TP
from support import run, write

TP = "model.tensor_model_parallel_size"


def test_every_value_knows_its_line(tmp_path):
    write(tmp_path, {"base.py": SHARED_BASE, "runs.py": CHILDREN})
    (config,) = run("show", "runs.py::large_config", "--format=json", cwd=tmp_path).json["configs"]
    assert (config["name"], config["model_id"], config["values"][TP]) == ("large_config", "Qwen/Qwen3-8B", 4)
    assert config["sources"][TP] == {"origin": "inherited", "path": "base.py", "line": 6}
    assert config["sources"]["train.global_batch_size"] == {
        "origin": "written",
        "path": "runs.py",
        "line": 13,
    }
    assert "base.py:6" in run("show", "runs.py::large_config", cwd=tmp_path).out


def test_layout_and_memory(tmp_path):
    write(tmp_path, {"a.yaml": CLEAN})
    (config,) = run("show", "a.yaml", "--set", "pp=2", "--format=json", cwd=tmp_path).json["configs"]
    assert config["layout"] == {"min_gpus": 2, "dp": 4, "edp": 4, "microbatches": 64}
    memory = config["memory"]
    assert (memory["verdict"], len(memory["stages"])) == ("fits", 2)
    assert memory["peak_bytes"] == max(sum(t["bytes"] for t in stage["terms"]) for stage in memory["stages"])
    text = run("show", "a.yaml", "--gpu-memory=8GiB", cwd=tmp_path).out
    assert "It does not fit" in text.splitlines()[1]
    assert "allowance" in text


def test_an_override_of_an_unknown_base_invents_nothing(tmp_path):
    write(tmp_path, {"a.yaml": WIDE_TP})
    (config,) = run("show", "a.yaml", "--format=json", cwd=tmp_path).json["configs"]
    assert config["values"] == {TP: 16, "model.sequence_parallel": True}
    assert (config["gpus"], config["memory"], config["layout"]["min_gpus"]) == (None, None, None)
    assert "--model" in run("show", "a.yaml", cwd=tmp_path).out


def test_with_a_model_the_estimate_lists_what_it_assumed(tmp_path):
    write(tmp_path, {"a.yaml": WIDE_TP})
    (config,) = run("show", "a.yaml", "--model=Qwen/Qwen3-8B", "--format=json", cwd=tmp_path).json["configs"]
    assert "model.pipeline_model_parallel_size" in config["unknown"]
    assert (config["assumed"]["gpus"], config["assumed"]["model.pipeline_model_parallel_size"]) == (16, 1)
    assert config["memory"]["verdict"] is None


def test_one_bad_file_does_not_hide_the_others(tmp_path):
    write(tmp_path, {"a.yaml": CLEAN, "b.yaml": WIDE_TP + "  oops: [\n"})
    result = run("show", ".", "--format=json", cwd=tmp_path)
    assert (result.code, len(result.json["configs"]), "b.yaml:" in result.err) == (0, 1, True)
    assert run("show", "b.yaml", cwd=tmp_path).code == 2
