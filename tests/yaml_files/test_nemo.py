import pytest

from parlint.recipe import keys
from parlint.recipe.keys import CP, GBS, GPUS, HIDDEN, LAYERS, MBS, PEFT, SEQ, SP, TP, VOCAB

GPT = """
trainer:
  num_nodes: 2
  devices: 8
  precision: bf16-mixed
model:
  tensor_model_parallel_size: 2
  micro_batch_size: 1
  global_batch_size: ${multiply:${training.trainer.num_nodes}, 16}
  encoder_seq_length: 2048
  num_layers: 8
  hidden_size: 512
  ffn_hidden_size: ${multiply:4, ${.hidden_size}}
  num_attention_heads: 8
  activation: fast-swiglu
  activations_checkpoint_granularity: selective
  optim:
    name: distributed_fused_adam
  data:
    seq_length: ${model.encoder_seq_length}
    data_prefix: ${data_dir}/text
"""
TUNING = """
trainer: {devices: 8}
model:
  tensor_model_parallel_size: 2
  restore_from_path: ${peft.run.convert_dir}/model.nemo
  global_batch_size: 8
  peft: {peft_scheme: lora, lora_tuning: {adapter_dim: 16}}
  optim: {name: fused_adam}
  data:
    train_ds: {micro_batch_size: 4, max_seq_length: 1024}
"""


def with_key(line):
    return GPT.replace("  optim:", f"  {line}\n  optim:")


def test_a_launcher_file_means_itself_by_its_group(read, values):
    [config] = read(GPT, name="conf/training/gpt/small.yaml")
    assert values(config, GPUS, GBS, keys.FFN, keys.RECOMPUTE, VOCAB) == [16, 32, 2048, "selective", ...]
    derived = ("model.gated_linear_unit", "model.bf16", "optimizer.use_distributed_optimizer")
    assert values(config, *derived) == [True] * 3
    assert config.spell(SEQ) == "model.encoder_seq_length"
    assert not config.remarks
    assert values(*read(GPT, name="conf/peft/gpt/small.yaml"), GBS) == [...]


def test_tuning_leaves_the_architecture_to_the_checkpoint(read, values):
    assert values(*read(TUNING), LAYERS, CP, MBS, SEQ, PEFT, GPUS) == [..., 1, 4, 1024, "LoRA", ...]
    assert values(*read(TUNING, model="Qwen/Qwen3-8B", nodes=2), LAYERS, GPUS) == [36, 16]


def test_inference_is_not_training(read):
    assert read("trainer: {devices: 1}\nmodel: {tensor_model_parallel_size: 2, restore_from_path: x}") == []


@pytest.mark.parametrize(
    ("defaults", "others", "hidden"),
    [
        ("[.@model: wide]", {"wide.yaml": "hidden_size: 64"}, 512),
        ("[_self_, .@model: wide]", {"wide.yaml": "hidden_size: 64"}, 64),
        ("[_self_, model: wide]", {"model/wide.yaml": "hidden_size: 64"}, 64),
        ("[_self_, size: wide]", {"size/wide.yaml": "# @package _global_\nmodel: {hidden_size: 64}"}, 64),
        ("[_self_, wide]", {"wide.yaml": "model: {hidden_size: 64}"}, 64),
        ("[_self_, optional overlap@model.cfg: absent, override hydra/job_logging: stdout]", {}, 512),
    ],
)
def test_hydra_defaults(defaults, others, hidden, read, values):
    [config] = read(f"defaults: {defaults}{GPT}", others)
    assert (values(config, HIDDEN, CP), config.remarks) == ([hidden, 1], ())


def test_a_missing_group_makes_absent_keys_unknown(read, values):
    [config] = read(f"defaults: [model: absent]{GPT}")
    assert (values(config, TP, CP), [remark.rule for remark in config.remarks]) == (
        [2, ...],
        ["missing-base"],
    )


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("sequence_paralel: true", SP),
        ("activation_checkpoint_method: block", keys.RECOMPUTE_METHOD),
        ("gradient_acumulation_fusion: true", "model.gradient_accumulation_fusion"),
        ("bias_dropout_add_fusion: true", None),
        ("rotary_percentage: 0.5", None),
        ("my_own_switch: true", None),
    ],
)
def test_only_a_sure_slip_is_called_misspelt(line, meant, read):
    assert [remark.blame[-1] for remark in read(with_key(line))[0].remarks] == ([meant] if meant else [])


def test_a_repeated_key_blames_its_setting(read):
    [remark] = read(with_key("micro_batch_size: 2"))[0].remarks
    assert (remark.rule, list(remark.blame), remark.span.line) == ("duplicate-key", [MBS], 16)


def test_nemo2_with_its_strategy_at_the_top(read, values):
    text = """
        trainer: {devices: 8, num_nodes: 2}
        strategy: {tensor_model_parallel_size: 4, pipeline_dtype: torch.bfloat16}
        plugins: {precision: bf16-mixed}
        data: {seq_length: 2048, global_batch_size: "${recipes.trainer.devices}"}
    """
    [config] = read(text)
    assert values(config, TP, CP, SEQ, GBS, MBS, GPUS, LAYERS) == [4, 1, 2048, 8, ..., 16, ...]
    assert (config.dialect.name, config.spell(CP)) == ("nemo2", "strategy.context_parallel_size")


def test_a_dumped_nemo2_model(read, values):
    text = """
        _target_: nemo.collections.llm.gpt.model.base.GPTModel
        config:
          activation_func: {_call_: false, _target_: torch._C._nn.gelu}
          num_layers: 2
          seq_length: 64
          tensor_model_parallel_size: 2
    """
    assert values(*read(text), TP, LAYERS, SEQ, "model.activation_func", GBS) == [2, 2, 64, "gelu", ...]
