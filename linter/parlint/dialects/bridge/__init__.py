"""Megatron Bridge."""

from __future__ import annotations

from parlint.load.readers import PythonReader, Readers, ShellReader, Skip, YamlReader, late

_SECTION = r"""(?:^ {0,4}|[{,] ?)["']?(?:recipe|model|train|dataset|optimizer|ddp|mixed_precision)["']? *:"""
_LAUNCHERS = r"\b(?:run_recipe|run_script|setup_experiment)\.py"

READERS = Readers(
    yaml=YamlReader(
        read=late(f"{__name__}.yaml", "read"),
        hints=(r"megatron\.bridge", _SECTION),
        signs=(r"_target_: *megatron\.bridge",),
    ),
    shell=ShellReader(
        launchers=("run_recipe.py", "run_script.py", "setup_experiment.py"),
        read=late(f"{__name__}.command", "read"),
        hints=(r"run_recipe|train\.sh|--recipe|--model_recipe_name| -mr ",),
        rank_scripts=(r"run_recipe\.py", r"run_script\.py"),
        hydra_scripts=(r"run_recipe\.py", r"run_script\.py", r"setup_experiment\.py", r"training/train\.sh"),
        signs=(r"run_recipe\.py|--model_recipe_name",),
        commands=(("train.sh",),),
        flags=("--recipe",),
        skips=(Skip(_LAUNCHERS, "its training command could not be worked out"),),
    ),
    python=PythonReader(
        is_config=late(f"{__name__}.python", "is_config"),
        write=late(f"{__name__}.python", "write"),
        package="megatron.bridge",
        hints=("recipes", "ConfigContainer"),
        signs=(r"bridge(?:\.| import )(?:perf_)?recipes|ConfigContainer\(|-> *\"?ConfigContainer",),
    ),
)
