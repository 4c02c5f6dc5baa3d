"""Launch scripts: each training command that a script would run is one config."""

from __future__ import annotations

import re

from parlint.core.source import Source
from parlint.load.workspace import Workspace
from parlint.recipe.recipe import Draft

_MAY_TRAIN = re.compile(
    r"#SBATCH|\b(?:srun|sbatch|torchrun)\b|torch\.distributed|(?:pretrain|finetune)\w*\.py|run_recipe|train\.sh"
    r"|--recipe|--config|--model_recipe_name| -mr |parallel[-_]size|batch[-_]size"
    r"|\b(?:training|peft)=|run_\w+\.py|nemo llm "
)


def read(source: Source, workspace: Workspace, only: str | None = None) -> list[Draft]:
    if not _MAY_TRAIN.search(source.text):
        return []

    from parlint.load.shell.runs import read_runs

    return [draft for draft in read_runs(source, workspace) if only in (None, draft.name)]
