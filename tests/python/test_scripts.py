"""Scripts in the ways that people start them, and the mistakes that they make in calling a recipe."""

import pytest

from parlint.core.errors import InputError
from parlint.load.python import recipe_advice
from parlint.recipe import keys
from parlint.recipe.release import NEWEST
from support import load, run, write

BRIDGE = """\
from megatron.bridge.recipes.qwen import qwen3_8b_pretrain_config as base
from megatron.bridge.training.pretrain import pretrain
"""
NEMO = "import nemo_run as run\nfrom nemo import lightning as nl\nfrom nemo.collections import llm\n"
TRAINS = " cfg = base()\n cfg.model.pipeline_model_parallel_size = 5\n pretrain(cfg, None)\n"


def read(folder, text):
    return load(write(folder, {"train.py": text}) / "train.py")


@pytest.mark.parametrize(
    "script",
    [
        f"import hydra\n@hydra.main()\ndef main(options):\n{TRAINS}main()\n",
        f"import fire\ndef train(path, steps=1):\n{TRAINS}fire.Fire(train)\n",
        f"import ray\ndef _loop(options):\n{TRAINS}def main():\n ray.Trainer(_loop).fit()\n",
        f"def _go():\n{TRAINS}def train(path):\n _go()\n",
    ],
)
def test_a_function_that_a_framework_calls_is_read(tmp_path, script):
    (config,) = read(tmp_path, BRIDGE + script)
    assert config.value(keys.PP).data == 5


def test_a_fix_edits_such_a_function(tmp_path):
    read(tmp_path, f"{BRIDGE}def train(path):\n{TRAINS}")
    assert run("check", "train.py", "--fix", "--unsafe-fixes", cwd=tmp_path).code == 0
    assert "num_layers_in_first_pipeline_stage" in (tmp_path / "train.py").read_text()


@pytest.mark.parametrize("use", ["r = configure(4)", "r = configure()\nr.trainer.num_nodes = 4"])
def test_a_helper_is_checked_only_as_the_script_uses_it(tmp_path, use):
    helper = "def configure(nodes=1):\n return llm.llama3_70b.pretrain_recipe(num_nodes=nodes)\n"
    (config,) = read(tmp_path, f"{NEMO}{helper}{use}\nrun.run(r)\n")
    assert config.value(keys.GPUS).data == 32


@pytest.mark.parametrize("model", ["Qwen/Qwen3-8B", "acme/tuned-fp8"])
def test_autobridge_leaves_how_a_model_is_run_at_the_defaults(tmp_path, model):
    (config,) = read(
        tmp_path,
        f"{BRIDGE}from megatron.bridge import AutoBridge\ncfg = base()\n"
        f"cfg.model = AutoBridge.from_hf_pretrained('{model}').to_megatron_provider()\n"
        "cfg.train.global_batch_size = 8 * cfg.model.context_parallel_size\n"
        "cfg.train.train_iters = cfg.model.rotary_base\n",
    )
    assert config.value(keys.GBS).data == 8
    assert not config.value("train.train_iters").known


def test_the_container_may_be_told_its_data_parallel_size(tmp_path):
    assert not read(tmp_path, f"{BRIDGE}cfg = base()\ncfg.data_parallel_size = 2\n")[0].remarks


def test_fit_of_a_model_whose_config_is_positional(tmp_path):
    (config,) = read(
        tmp_path,
        f"{NEMO}trainer = nl.Trainer(devices=8, strategy=nl.MegatronStrategy(tensor_model_parallel_size=2))\n"
        "data = llm.MockDataModule(seq_length=512, micro_batch_size=3)\n"
        "trainer.fit(llm.LlamaModel(llm.Llama3Config8B()), datamodule=data)\n",
    )
    assert [config.value(key).data for key in (keys.TP, keys.LAYERS, keys.MBS)] == [2, 32, 3]


@pytest.mark.parametrize(
    ("text", "rule", "words"),
    [
        (f"{BRIDGE}pretrain(base(seq_length=8))", "invalid-argument", "takes no argument seq_length"),
        (f"{BRIDGE}cfg = base()\ncfg.global_batch_size = 8", "unknown-key", "mean train.global_batch_size?"),
        (f"{BRIDGE}cfg = base()\ncfg.training.global_batch_size = 8", "unknown-key", "did you mean train?"),
        (f"{NEMO}run.run(llm.lama3_8b.pretrain_recipe())", "missing-base", "mean llama3_8b.pretrain_recipe?"),
        (f"{NEMO}r = llm.llama3_8b.pretrain_recipe()\nr.trainer.num_node = 2", "unknown-key", "num_nodes?"),
    ],
)
def test_a_slip_in_using_a_recipe_is_named(tmp_path, text, rule, words):
    (remark,) = read(tmp_path, text)[0].remarks
    assert remark.rule == rule
    assert words in f"{remark.message} {remark.help}"


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("qwen3_8b_pretrian_config", "did you mean qwen3_8b_pretrain_config?"),
        ("qwen3_8b_pretrain", "did you mean qwen3_8b_pretrain_config?"),
        ("gemma3_vl_4b_finetune_config", "Bridge 0.3.1 has it; give --bridge-version or --bridge-source"),
        ("qwen3_8b_pretrain_config", None),
        ("anything", None),
    ],
)
def test_advice_on_a_recipe_name(name, advice):
    assert recipe_advice(name, NEWEST) == advice


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("x = 1\n" * 20_000, "40,000 statements"),
        ("x = ((((((((((1))))))))))\n" * 4_100, "40,000 statements"),
        ("".join(f"def r{n}_config(): return base()\n" for n in range(1_001)), "1,000 functions"),
        ("".join(f"def r{n}_config():\n for _ in range(20_000): x = 1\n" for n in range(20)), "this file"),
    ],
    ids=["statements", "brackets", "functions", "steps"],
)
def test_a_long_flat_file_is_refused(tmp_path, text, limit):
    with pytest.raises(InputError, match=limit):
        read(tmp_path, f"{BRIDGE}{text}cfg = base()\n")
