"""Small configs that tests of the commands share."""

WIDE_TP = """\
model:
  tensor_model_parallel_size: 16
  sequence_parallel: true
"""

NO_SP = """\
model:
  tensor_model_parallel_size: 4  # wide
  seq_length: 8192
  sequence_parallel: false  # for now
"""

BAD_GPU_COUNT = """\
# parlint: gpus=8
model:
  tensor_model_parallel_size: 3
  sequence_parallel: true
"""

# A complete config that every rule passes.
CLEAN = """\
# parlint: gpus=8 gpu=h100
model:
  num_layers: 24
  hidden_size: 2048
  num_attention_heads: 16
  vocab_size: 32768
  seq_length: 2048
  tensor_model_parallel_size: 1
  pipeline_model_parallel_size: 1
train:
  micro_batch_size: 1
  global_batch_size: 256
dataset:
  seq_length: 2048
optimizer:
  use_distributed_optimizer: true
mixed_precision: bf16_mixed
"""

SHARED_BASE = """\
from megatron.bridge.recipes.qwen import qwen3_8b_pretrain_config


def common():
    cfg = qwen3_8b_pretrain_config()
    cfg.model.tensor_model_parallel_size = 4
    cfg.model.sequence_parallel = False
    return cfg
"""

CHILDREN = """\
from base import common
from megatron.bridge.training.config import ConfigContainer


def small_config() -> ConfigContainer:
    cfg = common()
    cfg.train.global_batch_size = 64
    return cfg


def large_config() -> ConfigContainer:
    cfg = common()
    cfg.train.global_batch_size = 512
    return cfg
"""


def rules_in(result):
    """The rules of the errors and warnings that `check --format json` reported."""
    return sorted(item["rule"] for item in result.json["findings"] if item["severity"] != "note")
