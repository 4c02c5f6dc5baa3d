"""New values for settings, as lines to paste into the file that the config came from."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping

from parlint.core.values import Data, literal
from parlint.core.wording import count
from parlint.recipe import keys
from parlint.recipe.recipe import Recipe

_RL_SWITCH = "activation_checkpointing"


def override_lines(
    recipe: Recipe, values: Mapping[str, Data], size: tuple[int, int] | None = None
) -> list[str]:
    """`size` is a new number of nodes, and of GPUs in each."""
    spelt = _spelt(recipe, values)
    if size is None:
        return _lines(recipe, spelt)
    nodes, each = size
    if "." not in recipe.spell(keys.GPUS_PER_NODE):  # the launcher sizes the job, and not the config
        return [*_lines(recipe, spelt), f"#SBATCH --nodes={nodes}", f"#SBATCH --gpus-per-node={each}"]
    if "." not in recipe.spell(keys.NODES):
        return [*_lines(recipe, spelt), f"# give training {count(nodes * each, 'GPU')}"]
    spelt[recipe.spell(keys.NODES)] = nodes
    if recipe.value(keys.GPUS_PER_NODE).data != each:
        spelt[recipe.spell(keys.GPUS_PER_NODE)] = each
    return _lines(recipe, spelt)


def _lines(recipe: Recipe, spelt: Mapping[str, Data]) -> list[str]:
    if recipe.path.endswith(".py") and not any(name.startswith("-") for name in spelt):
        return [
            f"cfg.{name} = {list(data) if isinstance(data, tuple) else data!r}"
            for name, data in spelt.items()
        ]
    if recipe.path.endswith((".yaml", ".yml")):
        return _yaml(spelt)
    return [_argument(name, data) for name, data in spelt.items()]


def _spelt(recipe: Recipe, values: Mapping[str, Data]) -> dict[str, Data]:
    """By the file's own names. The GPU count is no setting of the file, so it is left out."""
    names = recipe.dialect.spellings
    spelt: dict[str, Data] = {}
    for key, data in values.items():
        if key != keys.GPUS and (not names or key in names):
            spelt[recipe.spell(key)] = data
            if names.get(key, "").startswith("-") and names[key] != recipe.spell(key):
                spelt |= {recipe.spell(key): None, names[key]: data}  # another flag has another meaning
    if keys.RECOMPUTE in values and names and keys.RECOMPUTE_METHOD not in names:
        # NeMo-RL has a switch, which means full recompute unless a granularity is given.
        granularity, name = spelt.pop(recipe.spell(keys.RECOMPUTE)), names[keys.RECOMPUTE]
        spelt[f"{name.rpartition('.')[0]}.{_RL_SWITCH}"] = granularity is not None
        if granularity is not None:
            spelt[name] = granularity
    return spelt


def _yaml(spelt: Mapping[str, Data]) -> list[str]:
    lines: list[str] = []
    opened: list[str] = []
    for name in sorted(spelt, key=lambda name: name.split(".")[:-1]):
        *parents, leaf = name.split(".")
        for depth, parent in enumerate(parents):
            if parents[: depth + 1] != opened[: depth + 1]:
                lines.append(f"{'  ' * depth}{parent}:")
        data = spelt[name]
        if name.startswith("-") and (data is None or data is False):
            lines.append(_argument(name, data))
            continue
        text = json.dumps(data) if _needs_quotes(data) else literal(data).replace(",", ", ")
        lines.append(f"{'  ' * len(parents)}{leaf}: {text}")
        opened = parents
    return lines


def _needs_quotes(data: Data) -> bool:
    return isinstance(data, str) and not re.fullmatch(r"\w+", data)


def _argument(name: str, data: Data) -> str:
    """A flag, or an override in Hydra's grammar."""
    if not name.startswith("-"):
        return f"{name}={shlex.quote(json.dumps(data) if _needs_quotes(data) else literal(data))}"
    if name.startswith("--no-") and isinstance(data, bool):
        data = not data
    if data is None or data is False:
        return f"# remove {name}"
    words = () if data is True else data if isinstance(data, tuple) else (data,)
    return shlex.join([name, *map(literal, words)])
