import codecs
import random
import textwrap

import pytest

from parlint.core.errors import InputError, Skipped
from parlint.core.findings import Severity
from parlint.core.values import Origin
from parlint.recipe.fields import bridge_fields
from parlint.recipe.keys import CP, EP, GBS, GPUS, LAYERS, MBS, MODEL_ID, PEFT, PP, SEQ, SP, TP
from parlint.recipe.release import NEWEST
from support import load, run, write

WHOLE = """\
model:
  num_layers: 8
  hidden_size: 512
  num_attention_heads: 8
  tensor_model_parallel_size: 2
  sequence_parallel: true
train:
  global_batch_size: 16
"""
BASE = """
from megatron.bridge.models.gpt_provider import GPTModelProvider
from megatron.bridge.training.config import ConfigContainer, TrainingConfig

def small_config(length: int = 1024) -> ConfigContainer:
    model = GPTModelProvider(num_layers=4, hidden_size=256, num_attention_heads=4, seq_length=length)
    model.pipeline_model_parallel_size = 2
    return ConfigContainer(model=model, train=TrainingConfig(micro_batch_size=2, global_batch_size=8))
"""


def test_a_whole_config_takes_defaults_and_an_override_does_not(read, values):
    assert values(*read(WHOLE), TP, PP) == [2, 1]
    assert values(*read("model: {tensor_model_parallel_size: 2}"), TP, PP, LAYERS) == [2, ..., ...]


def test_an_override_takes_the_architecture_of_its_model(read, values):
    [config] = read("model: {hf_model_id: Qwen/Qwen3-8B, tensor_model_parallel_size: 2}")
    assert values(config, MODEL_ID, LAYERS, PP) == ["Qwen/Qwen3-8B", 36, ...]


def test_a_bare_model_block(read, values):
    [config] = read("tensor_model_parallel_size: 4\nmicro_batch_size: 2\n")
    assert values(config, TP, MBS) == [4, 2]
    assert config.spell(TP) == "tensor_model_parallel_size"
    assert config.editor(SP, True).text == "\nsequence_parallel: true"


def test_a_named_base_shows_through_missing_values_and_interpolations(read, values):
    text = """
        # parlint: recipe=base.py::small_config
        model:
          pipeline_model_parallel_size: ???
          tensor_model_parallel_size: ${train.micro_batch_size}
    """
    [config] = read(text, {"base.py": BASE})
    assert values(config, PP, TP, CP, LAYERS) == [2, 2, 1, 4]
    assert config.value(PP).origin is Origin.INHERITED


def test_defaults_recipe_arguments_and_the_job_size(read, values):
    parent = """
        recipe: {_target_: "base.py::small_config", length: 2048}
        run: {env: {nodes: 4, gpus_per_node: 8}}
        train: {global_batch_size: 64}
    """
    [config] = read("defaults: parent\nrun: {env: {nodes: 2}}", {"parent.yaml": parent, "base.py": BASE})
    assert values(config, SEQ, GBS, GPUS, PP) == [2048, 64, 16, 2]
    assert config.value(GBS).span.path.endswith("parent.yaml")
    assert config.editor(GBS, 32) is None


def test_a_saved_config_is_read_as_data(read, values):
    text = """
        _target_: megatron.bridge.training.config.ConfigContainer
        model:
          _target_: megatron.bridge.models.gpt.gpt_builder.GPTModelConfig
          seq_length: 128
          gone_since: 1
          transformer:
            _target_: megatron.core.transformer.TransformerConfig
            num_layers: 4
            hidden_size: 64
            num_attention_heads: 4
            params_dtype: {_call_: false, _target_: torch.bfloat16}
            activation_func: {_call_: false, _target_: torch.nn.functional.silu}
            attention_backend: {_args_: [2], _call_: true, _target_: megatron.core.enums.AttnBackend}
        peft: {_target_: megatron.bridge.peft.lora.LoRA, dim: 8}
        mixed_precision: {_target_: megatron.bridge.training.mixed_precision.MixedPrecisionConfig, bf16: true}
        comm_overlap: null
    """
    [config] = read(text)
    names = ("model.params_dtype", "model.activation_func", "model.attention_backend", "mixed_precision")
    assert values(config, *names) == ["bfloat16", "silu", "fused", "MixedPrecisionConfig"]
    assert values(config, LAYERS, TP, PEFT, "peft.dim", GPUS) == [4, 1, "LoRA", 8, ...]
    assert not config.remarks


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + WHOLE.encode(),
        WHOLE.encode("utf-16"),
        WHOLE.replace("\n", "\r\n").encode(),
        f"%YAML 1.1\n---\n{WHOLE}...\n".encode(),
        WHOLE.replace("true", "yes").encode(),
        WHOLE.replace("true", "True\t# é").replace(": 2", ":\t2").encode(),
        ("sizes: &sizes {hidden_size: 512}\n" + WHOLE.replace("hidden_size: 512", "<<: *sizes")).encode(),
        ("tp: 2\n" + WHOLE.replace("size: 2", "size: ${tp}")).encode(),
    ],
)
def test_however_it_was_saved(saved, read, tmp_path):
    path = tmp_path / "déjà vu.yml"
    path.write_bytes(saved)
    [clean], [config] = read(WHOLE), load(path)
    assert {k: v.data for k, v in config.settings.items()} == {k: v.data for k, v in clean.settings.items()}
    assert not config.remarks


@pytest.mark.parametrize(
    "text",
    [
        "on: push\njobs: {test: {env: {tensor_model_parallel_size: 2}}}",
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  tensor_model_parallel_size: {{ .Values.tp }}",
        "model: {_target_: nemo_automodel.Model}\ndistributed: {sequence_parallel: true}",
        "model: {name: resnet, depth: 50}\ntrain: {epochs: 3, batch_size: 8}",
        "model: {num_layers: 2}\noptimizer: {lr: 0.1}",
        "trainer: {devices: 1}\ninference: {greedy: true}\ntensor_model_parallel_size: 2",
        "checkpoint_folder: x\ncheckpoint_name: y\ntensor_model_parallel_size: 2",
        "model: [unclosed",
        "- tensor_model_parallel_size",
        "",
    ],
)
def test_other_yaml_passes_in_silence(text, read):
    assert read(text) == []


def test_a_template_is_skipped_but_a_chat_template_hides_nothing(read):
    with pytest.raises(Skipped, match="template"):
        read("model:\n  tensor_model_parallel_size: {{ tp }}\n")
    with pytest.raises(InputError, match="invalid YAML") as caught:
        read("dataset:\n  chat_template: '{{ x }}'\n" + WHOLE.replace("  sequence", "   sequence"))
    assert caught.value.span.line == 8


@pytest.mark.parametrize(
    ("written", "meant", "renamed"),
    [
        ("model: {tensor_model_paralel_size: 2}", TP, "tensor_model_parallel_size"),
        ("model: {sequence_parallel: true, micro_batch_size: 2}", MBS, None),
        ("tensor_model_parallel_size: 2\ntrain: {global_batch_size: 8}", TP, None),
        ("modle: {sequence_parallel: true}\ntrain: {global_batch_size: 8}", "model", "model"),
        ("model.tensor_model_parallel_size: 2", TP, None),
        ("model: {tensor_model_paralel_size: 2, tensor_model_parallel_size: 2}", TP, None),
    ],
)
def test_keys_that_bridge_drops(written, meant, renamed, read):
    [remark] = read(written)[0].remarks
    assert (remark.rule, remark.blame[-1]) == ("unknown-key", meant)
    assert (remark.fix and remark.fix.edits[0].text) == renamed


def test_a_scripts_own_keys_are_not_mistakes(read):
    assert not read(WHOLE + "dataset: {my_shards: 4}\nexperiment: {name: x}\nnotes: hello\n")[0].remarks


def test_renaming_a_key_needs_unsafe_fixes(tmp_path):
    broken = WHOLE.replace("sequence_parallel", "sequence_paralel")
    path = write(tmp_path, {"c.yaml": broken}) / "c.yaml"
    run("check", "--fix", path)
    assert path.read_text() == broken
    run("check", "--fix", "--unsafe-fixes", path)
    assert path.read_text() == WHOLE


@pytest.mark.parametrize(
    ("text", "rule", "severity"),
    [
        (WHOLE + "  global_batch_size: 32\n", "duplicate-key", Severity.ERROR),
        ("model:\n  tensor_model_parallel_size:4\n", "invalid-value", Severity.ERROR),
        (WHOLE + "optimizer:\n  # lr: 0.1\n", "invalid-value", Severity.WARNING),
    ],
)
def test_slips_of_syntax(text, rule, severity, read):
    assert [(remark.rule, remark.severity) for remark in read(text)[0].remarks] == [(rule, severity)]


@pytest.mark.parametrize(
    ("nodes", "products"),
    [
        ("${divide_ceil:${mul:${tp},${model.expert_model_parallel_size}},8}", [32]),
        ("${divide_ceil:${max:${tp},${model.expert_model_parallel_size}},8}", []),
        (
            "${divide_ceil:${mul:${model.expert_tensor_parallel_size},${model.expert_model_parallel_size}},8}",
            [],
        ),
    ],
)
def test_a_node_count_that_multiplies_ep_with_tp(nodes, products, read, values):
    text = f"""
        tp: 4
        run:
          env:
            nodes: {nodes}
        model:
          tensor_model_parallel_size: ${{tp}}
          expert_tensor_parallel_size: ${{model.tensor_model_parallel_size}}
          expert_model_parallel_size: 8
    """
    [config] = read(text)
    assert values(config, TP, EP) == [4, 8]
    assert [product.gpus for product in config.products] == products


SEEDS = [
    WHOLE + "peft: {_target_: a.LoRA}\nrun: {env: {nodes: 2}}\nmixed_precision: bf16_mixed\n",
    """
    defaults: [parent.yaml]
    policy:
      precision: bfloat16
      hf_config_overrides: {num_hidden_layers: 2}
      sequence_packing: {enabled: true, train_mb_tokens: "${mul:2,${cluster.num_nodes}}"}
      generation: {colocated: {enabled: false, resources: {num_nodes: 1}}}
      megatron_cfg:
        enabled: true
        activation_checkpointing: true
        expert_model_parallel_size: 2
    cluster:
      num_nodes: 2
      gpus_per_node: 8
    """,
    """
    defaults:
      - _self_
      - .@model: parent
    trainer: {devices: 8, num_nodes: 1, precision: 16}
    model:
      tensor_model_parallel_size: ${training.trainer.devices}
      num_layers: 2
      hidden_size: 8
      num_attention_heads: 8
      activation: gelu
      peft: {peft_scheme: lora}
      optim:
        name: adam
    """,
]
JUNK = [
    "null",
    "[]",
    "{}",
    "[[1]]",
    "-1",
    "0",
    "1e99",
    ".nan",
    "x",
    "???",
    "'${x}'",
    "'${model}'",
    "'${policy}'",
]
JUNK += ["*a", "&a 1", "{a: 1}", "!x y", "true", "[", ":", "\t", "'${.}'", "? a", "9" * 30]


def test_damaged_files_are_read_or_refused_and_never_crash(read):
    shuffle = random.Random(1)
    outcomes = set()
    for _ in range(400):
        words = textwrap.dedent(shuffle.choice(SEEDS)).replace("\n", " \n").replace(",", " ,").split(" ")
        for _ in range(shuffle.randint(1, 2)):
            keys = [n for n, word in enumerate(words) if word.endswith(":")]
            words[min(shuffle.choice(keys) + (shuffle.random() < 0.9), len(words) - 1)] = shuffle.choice(JUNK)
        try:
            outcomes.update(config.dialect.name for config in read(" ".join(words), {"parent.yaml": "a: 1"}))
        except (InputError, Skipped) as refusal:
            outcomes.add(type(refusal))
    assert outcomes >= {"bridge-yaml", "nemo-rl", "nemo1", InputError}


def test_a_saved_model_alone_may_hold_any_releases_fields(read, values):
    fields = [key for key in bridge_fields(NEWEST) if key.startswith(("model.m", "model.f", "model.u"))]
    lines = "".join(f"  {key.partition('.')[2]}: null\n" for key in fields)
    text = (
        WHOLE.partition("train")[0] + "  _target_: megatron.bridge.models.GPTModelProvider\n  gone_since: 1\n"
    )
    assert [remark.rule for remark in read(text)[0].remarks] == ["unknown-key"]
    [config] = read(text + lines)
    assert (values(config, LAYERS, PP), config.remarks) == ([8, 1], ())


def test_a_saved_datasets_length_is_what_ran(read, values):
    text = "_target_: a.ConfigContainer\nmodel: {seq_length: 131072}\ndataset: {sequence_length: 1024}"
    assert values(*read(text), SEQ, "dataset.seq_length") == [1024, 1024]
