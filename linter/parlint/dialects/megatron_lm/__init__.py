"""Megatron-LM's flags, in launch scripts and in `MODEL_ARGS` YAML."""

from __future__ import annotations

from parlint.load.readers import Readers, ShellReader, Skip, YamlReader, late, yaml_key

READERS = Readers(
    yaml=YamlReader(
        read_alone=late(f"{__name__}.yaml", "read"), hints=("MODEL_ARGS",), signs=(yaml_key("MODEL_ARGS"),)
    ),
    shell=ShellReader(
        read=late(f"{__name__}.command", "read_megatron"),
        hints=(r"(?:pretrain|finetune)\w*\.py",),
        rank_scripts=(r"(pretrain|finetune)_\w+\.py",),
        signs=(r"pretrain_\w+\.py",),
        flags=("--num-layers", "--micro-batch-size", "--tensor-model-parallel-size"),
        flag_files=("arguments.py", "transformer_config.py"),
        skips=(
            Skip(
                r"\bpretrain_(gpt|hybrid|mamba|bert|t5)\.py", "its training command could not be worked out"
            ),
        ),
    ),
)
