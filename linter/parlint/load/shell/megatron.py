"""Commands that train with Megatron-LM's flags."""

from __future__ import annotations

import re
from functools import partial

from parlint.core.errors import Skipped
from parlint.load.shell.editor import edit
from parlint.load.shell.hardware import put_hardware
from parlint.load.shell.launch import Launch
from parlint.recipe.recipe import Draft
from parlint.shell.options import options, possible_names

_STOCK = re.compile(r"pretrain_(gpt|hybrid|mamba|bert|t5)\.py")
_NOT_TRAINING = re.compile(
    r"generat|infer|serv|convert|export|quantize|prune|eval|mmlu|valid|extract|_to_|2hf|hf2"
)
# Other trainers have a batch size and a learning rate too, but not these.
_OWN_FLAGS = {"--tensor-model-parallel-size", "--pipeline-model-parallel-size", "--num-attention-heads"}
_TRAINING_FLAGS = {"--global-batch-size", "--train-iters", "--train-samples", "--lr"}


def read_megatron(launch: Launch) -> list[Draft] | None:
    found = options(launch.arguments)
    names = {option.name for option in found}.union(*map(possible_names, launch.arguments))
    stock = bool(_STOCK.fullmatch(launch.name))
    if not (stock and names - {"", "--help", "-h"}) and not (
        names & _OWN_FLAGS and "--micro-batch-size" in names
    ):
        return None
    if not stock and (_NOT_TRAINING.search(launch.name) or not names & _TRAINING_FLAGS):
        raise Skipped("it does not train")

    from parlint.load.megatron_lm.draft import translate
    from parlint.load.megatron_lm.mapping import flag_for

    draft = translate(found, launch.span, launch.workspace, stock=stock, entry=launch.entry_path)
    put_hardware(draft, launch)
    draft.editor = partial(edit, launch.source, found, flag_for)
    return [draft]
