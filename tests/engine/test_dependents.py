from samples import CHILDREN, SHARED_BASE, WIDE_TP
from support import commit, run

PARENT = "model:\n  tensor_model_parallel_size: 3\n  sequence_parallel: true\n"
CHILD = "# parlint: gpus=8\ndefaults: {}\ntrain:\n  global_batch_size: 64\n"


def failing(folder, *arguments):
    findings = run("check", "--format=json", *arguments, cwd=folder).json["findings"]
    return {file for item in findings if item["severity"] != "note" for file in item["files"]}


def test_children_and_grandchildren_of_a_yaml(tmp_path):
    files = {"parent.yaml": PARENT, "a/child.yaml": CHILD.format("../parent.yaml")}
    files |= {"b/leaf.yaml": CHILD.format("../a/child.yaml"), "other.yaml": "# no parent here\n" + WIDE_TP}
    commit(tmp_path, files)
    assert not failing(tmp_path, "parent.yaml") & {"a/child.yaml", "b/leaf.yaml"}
    assert failing(tmp_path, "parent.yaml", "--dependents") - {"parent.yaml"} == {
        "a/child.yaml",
        "b/leaf.yaml",
    }


def test_recipes_that_import_a_file_and_overrides_that_name_those(tmp_path):
    override = "# parlint: recipe=runs.py::small_config\ntrain:\n  global_batch_size: 128\n"
    commit(tmp_path, {"base.py": SHARED_BASE, "runs.py": CHILDREN, "tuned.yaml": override})
    assert failing(tmp_path, "base.py", "--dependents") >= {"runs.py", "tuned.yaml"}


def test_a_script_that_names_a_yaml(tmp_path):
    config = """
        policy:
          model_name: Qwen/Qwen3-8B
          megatron_cfg: {enabled: true, tensor_model_parallel_size: 8, sequence_parallel: true}
        cluster: {num_nodes: 1, gpus_per_node: 8}
    """
    script = "uv run examples/run_grpo.py --config grpo.yaml cluster.gpus_per_node=4\n"
    commit(tmp_path, {"grpo.yaml": config, "launch.sh": script})
    assert failing(tmp_path, "grpo.yaml") == set()
    assert failing(tmp_path, "grpo.yaml", "--dependents") == {"launch.sh"}


def test_edited_settings_check_the_configs_under_them(tmp_path):
    commit(tmp_path, {"a/parlint.toml": "gpus = 8", "a/run.yaml": PARENT, "b/run.yaml": WIDE_TP})
    assert failing(tmp_path, "a/parlint.toml", "--dependents") == {"a/run.yaml"}
