import pytest

from samples import BAD_GPU_COUNT, CLEAN, NO_SP, WIDE_TP, rules_in
from support import run, write


def check(tmp_path, settings, *flags, config=WIDE_TP):
    write(tmp_path, {"parlint.toml": settings, "configs/big/a.yaml": config})
    return run("check", "--format=json", *flags, cwd=tmp_path)


def shown(folder, *flags):
    return run("show", "a.yaml", "--format=json", *flags, cwd=folder).json["configs"][0]


def test_context_from_the_strongest_place(tmp_path):
    own = "policy: {megatron_cfg: {enabled: true}}\n"
    write(tmp_path, {"parlint.toml": 'gpus = 1\n[[files]]\nglob = "*.yaml"\ngpus = 2', "a.yaml": own})
    assert shown(tmp_path)["gpus"] == 2
    own += "cluster: {num_nodes: 1, gpus_per_node: 4}\n"
    assert shown(write(tmp_path, {"a.yaml": own}))["gpus"] == 4
    assert shown(write(tmp_path, {"a.yaml": "# parlint: gpus=8\n" + own}))["gpus"] == 8
    assert shown(tmp_path, "--gpus=16")["gpus"] == 16
    assert shown(tmp_path, "--nodes=3")["gpus"] == 12


@pytest.mark.parametrize(
    ("glob", "covers"),
    [
        ("configs", True),
        ("configs/**", True),
        ("configs/**/*.yaml", True),
        ("**/big/a.yaml", True),
        ("a.yaml", True),
        ("./configs/big/", True),
        ("big/a.yaml", False),
        ("conf", False),
        ("*.py", False),
    ],
)
def test_globs(tmp_path, glob, covers):
    assert check(tmp_path, f'[[files]]\nglob = "{glob}"\ngpu = "GB200"').code == (0 if covers else 1)
    assert check(tmp_path, f'exclude = ["{glob}"]').json["configs"] == (0 if covers else 1)


def test_a_named_file_is_excluded_only_when_forced(tmp_path):
    assert check(tmp_path, 'exclude = ["configs"]', "configs/big/a.yaml").code == 1
    assert check(tmp_path, 'exclude = ["configs"]', "configs/big/a.yaml", "--force-exclude").code == 0


@pytest.mark.parametrize(
    ("settings", "flags", "code"),
    [
        ("", [], 1),
        ('ignore = ["cross-node-tp"]', [], 0),
        ('ignore = ["cross-node-tp"]', ["--select=cross-node-tp"], 1),
        ('select = ["unknown-key"]', [], 0),
        ('select = ["cross-node-tp"]', ["--ignore=cross-node-tp"], 0),
        ('[[files]]\nglob = "big"\nignore = ["cross-node-tp"]', [], 0),
        ('[[files]]\nglob = "small"\nignore = ["cross-node-tp"]', [], 1),
        ('severity = {cross-node-tp = "note"}', [], 0),
        ('severity = {cross-node-tp = "error"}', ["--fail-on=error"], 1),
        ('fail-on = "error"', [], 0),
        ('fail-on = "error"', ["--fail-on=warning"], 1),
    ],
)
def test_what_fails(tmp_path, settings, flags, code):
    assert check(tmp_path, settings, *flags).code == code


def test_rule_options(tmp_path):
    assert check(tmp_path, "", config=NO_SP).code == 1
    assert check(tmp_path, "[options.missing-sequence-parallel]\nmin-length = 16384", config=NO_SP).code == 0


def test_a_base_recipe_per_glob(tmp_path):
    settings = '[[files]]\nglob = "a.yaml"\nrecipe = "qwen3_8b_pretrain_config"'
    write(tmp_path, {"parlint.toml": settings, "a.yaml": "train:\n  global_batch_size: 64\n"})
    assert shown(tmp_path)["values"]["model.hidden_size"] == 4096


def test_pyproject_and_the_nearest_file(tmp_path):
    files = {"pyproject.toml": '[tool.parlint]\nignore = ["cross-node-tp"]', "a/run.yaml": WIDE_TP}
    files |= {"a/pyproject.toml": "[tool.other]", "b/parlint.toml": "", "b/run.yaml": WIDE_TP}
    findings = run("check", "--format=json", cwd=write(tmp_path, files)).json["findings"]
    assert [item["path"] for item in findings if item["rule"] == "cross-node-tp"] == ["b/run.yaml"]
    assert run("check", "--config=pyproject.toml", cwd=tmp_path).code == 0


def test_the_bridge_release_decides_an_unset_etp(tmp_path):
    moe = "model:\n  num_moe_experts: 8\n  add_bias_linear: false\n  expert_model_parallel_size: 8\n"
    config = CLEAN.replace("model:\n", moe).replace(
        "tensor_model_parallel_size: 1", "tensor_model_parallel_size: 2"
    )
    write(tmp_path, {"a.yaml": config})
    assert shown(tmp_path)["layout"]["min_gpus"] == 8
    write(tmp_path, {"parlint.toml": 'bridge-version = "0.5"'})
    assert shown(tmp_path)["layout"]["min_gpus"] == 16
    assert shown(tmp_path, "--bridge-version=0.6.2")["layout"]["min_gpus"] == 8


def test_select_cannot_hide_an_unreadable_file(tmp_path):
    result = check(tmp_path, 'select = ["cross-node-tp"]', config=BAD_GPU_COUNT + "  oops: [\n")
    assert rules_in(result) == ["unreadable-config"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("gpus = 8\nignroe = []", "parlint.toml:2: unknown setting 'ignroe'; did you mean ignore?"),
        ('ignore = "cross-node-tp"', "must be a list"),
        ('ignore = ["cross-node-pt"]', "did you mean cross-node-tp"),
        ('severity = {cross-node-tp = "fatal"}', "must be error, warning or note"),
        ("gpus = 0", "expected a whole number"),
        ('gpu = "h9000"', "unknown GPU"),
        ("[[files]]\ngpus = 8", "needs a glob"),
        ("[options.cross-node-tp]\nsize = 1", "has no option 'size'"),
        ('bridge-version = "latest"', "expected a Bridge release"),
        ('bridge-source = "nowhere"', "holds no megatron/bridge"),
        ("[review]\nmemory-gib = -1", "zero or more"),
        ("gpus = = 8", "not valid TOML"),
    ],
)
def test_a_mistake_is_reported(tmp_path, settings, words):
    result = check(tmp_path, settings)
    assert result.code == 2
    assert "parlint.toml" in result.err
    assert words in result.err
