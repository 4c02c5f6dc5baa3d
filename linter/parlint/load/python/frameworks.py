"""All that the interpreter is told about Bridge and NeMo."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from parlint.core.values import Unknown
from parlint.languages.python import attributes
from parlint.languages.python.calls import initialise
from parlint.languages.python.classes import as_class
from parlint.languages.python.copies import clone
from parlint.languages.python.forgetting import forget
from parlint.languages.python.host import Host
from parlint.languages.python.machine import Machine
from parlint.languages.python.operators import from_data
from parlint.languages.python.values import (
    MISSING,
    Arguments,
    Class,
    External,
    Function,
    Native,
    Record,
    Slot,
)
from parlint.load.models.locate import places
from parlint.load.python import pretrained
from parlint.load.python.packages import BRIDGE, FRAMEWORKS, NEMO, TRUSTED, is_followed, is_library
from parlint.load.python.recipe_tables import RecipeTable, bridge_facts
from parlint.load.python.sections import section_of, unread_ancestor
from parlint.load.workspace import Workspace
from parlint.recipe import symbols
from parlint.recipe.fields import bridge_fields
from parlint.recipe.precision import TWINS
from parlint.recipe.release import Release

NEMO_VERSION = "2.5.3"
"""The NeMo release that the bundled table was made from."""

_AUTO_BRIDGE = "megatron.bridge.AutoBridge"
_READ_ONLY = (
    *(
        "torch.",
        "transformers.",
        "numpy.",
        "nemo_run.",
        "wandb.",
        "megatron.core.",
        "nemo.utils.",
    ),
    *(
        f"omegaconf.OmegaConf.{name}"
        for name in ("to_", "save", "set_", "re", "select", "is_", "load", "create")
    ),
    *(f"{BRIDGE}.utils.common_utils.", f"{BRIDGE}.training.utils.omegaconf_utils.create_"),
)
_READING_METHODS = frozenset(
    {"validate", "finalize", "print_yaml", "to_yaml", "to_dict", "log_non_default_values"}
    | {"provide", "provide_distributed_model", "get_data_parallel_size"}
)
_CLASS_PACKAGES = ("megatron.", "nemo.", "lightning.", "pytorch_lightning.", "nemo_run.")
_LAUNCHERS = frozenset({"pretrain", "finetune", "train", "distill", "pretrain_megatron_mimo"})
_NEMO_ARGUMENTS = ("model", "data", "trainer")
_ALIASES = frozenset({"transformer", "text_config", "sequence_length", *TWINS})
# Where Core's `MLATransformerConfig` differs from its base, whose defaults the field tables give.
_MLA_DEFAULTS = {"multi_latent_attention": True, "normalization": "RMSNorm"}
_BENCHMARK_SIZES = {
    "num_nodes": "trainer.num_nodes",
    "num_gpus_per_node": "trainer.devices",
    "mbs": "data.micro_batch_size",
    "gbs": "data.global_batch_size",
    "max_steps": "trainer.max_steps",
    "tp_size": "trainer.strategy.tensor_model_parallel_size",
    "pp_size": "trainer.strategy.pipeline_model_parallel_size",
    "cp_size": "trainer.strategy.context_parallel_size",
    "vp_size": "",  # 1 stands for none
    "ep_size": "trainer.strategy.expert_model_parallel_size",
}
_MOST_LAUNCHES = 64
_RUN = Class("<nemo>.run", "")


def _set_benchmark_sizes(machine: Machine, arguments: Arguments) -> Any:
    """A helper in NeMo's containers. It sets these sizes, and much else that differs between them."""
    recipe = arguments.get(0, "recipe", None)
    forget(machine, [recipe], f"set_primary_perf_configs() may change it ({machine.where()})")
    given = dict(zip(("recipe", "task", *_BENCHMARK_SIZES), arguments.positional, strict=False))
    for parameter, slot in {**given, **arguments.keywords}.items():
        if path := _BENCHMARK_SIZES.get(parameter):
            owner, *steps, name = recipe, *path.split(".")
            for step in steps:
                owner = machine.attribute(owner, step)
            attributes.write(machine, owner, name, slot)
    return recipe


class Frameworks(Host):
    """`sources` maps BRIDGE and NEMO to the folder that holds their source, where there is one."""

    def __init__(
        self,
        workspace: Workspace,
        release: Release,
        sources: Mapping[str, str],
        model: tuple[str, str] | None,
    ) -> None:
        self.release = release
        self.sources = sources
        self.model = model
        self.fields = bridge_fields(release)
        self.tables = {
            BRIDGE: bridge_facts(release),
            NEMO: RecipeTable(f"nemo-{NEMO_VERSION}", f"NeMo {NEMO_VERSION}"),
        }
        self.launches: list[tuple[Any, Arguments]] = []
        """A copy of each config that was handed over for training, with the call."""
        self._workspace = workspace
        self._architectures = pretrained.Architectures(workspace, release, model)

    @property
    def noted(self) -> int:
        return len(self.launches)

    def roots(self, module: str, importer: str) -> list[str]:
        top = module.partition(".")[0]
        if top in FRAMEWORKS:
            root = self.sources.get(BRIDGE if top == "megatron" else NEMO)
            return [root] if root else []
        if is_library(module):
            return []
        return self._workspace.remember(
            ("python-path", os.path.dirname(importer)), lambda: self._near(importer)
        )

    def _near(self, path: str) -> list[str]:
        """The file's folder and those above it, up to the top of its project."""
        folders = []
        for folder in self._workspace.tree.up_to_top(path):
            folders += [folder, os.path.join(folder, "src")]
        return folders

    def locate(self, name: str, user: str) -> str | None:
        return next(iter(places(name, os.path.dirname(user), self._workspace)), None)

    def trusts(self, name: str) -> bool:
        return name.partition(".")[0] in TRUSTED or name.startswith("<")

    def trusts_base(self, cls: Class) -> bool:
        return self.trusts(cls.qualified) or section_of(cls) is not None

    def reads(self, module: str) -> bool:
        return is_followed(module)

    def replace(self, name: str) -> Any:
        owner, _, last = name.rpartition(".")
        if last == "AutoBridge" and name.startswith(BRIDGE):
            return External(_AUTO_BRIDGE)
        if owner.startswith("megatron.core.") and owner.endswith(".Symbols"):
            return symbols.BY_CORE_NAME.get(last, Unknown(f"it depends on {name}"))
        if owner == _AUTO_BRIDGE:
            return pretrained.ENTRY_POINTS.get(last, MISSING)
        return pretrained.AUTO_CONFIG if name == "transformers.AutoConfig.from_pretrained" else MISSING

    def external(self, machine: Machine, name: str) -> Any:
        package = BRIDGE if name.startswith(BRIDGE + ".") else name.partition(".")[0]
        if package not in self.tables:
            return External(name)
        if package not in self.sources:
            return self.tables[package].value(machine, name)
        if self.reads(name) and (module := machine.importer.find(name, [self.sources[package]])):
            return module
        return External(name)

    def is_constant(self, name: External) -> bool:
        if not self.trusts(name.name):
            return name.is_class and name.name.partition(".")[0] in sys.stdlib_module_names
        return (
            name.is_class
            or name.is_member
            or name.name.rpartition(".")[0] in ("torch", "torch.nn.functional")
        )

    def call(self, machine: Machine, function: External, arguments: Arguments) -> Any:
        name = function.name
        if name.startswith("nemo_run.") and function.short in ("Config", "Partial"):
            return self._buildable(machine, arguments)
        if name == "nemo_run.run" or (function.short in _LAUNCHERS and name.startswith((BRIDGE, "nemo."))):
            return self._launch(machine, arguments)
        if name.endswith("performance.helpers.set_primary_perf_configs"):
            return _set_benchmark_sizes(machine, arguments)
        if name == "nemo_run.Experiment":
            return machine.heap.record(as_class(machine, function), {})
        if function.is_class and name.startswith(_CLASS_PACKAGES):
            return machine.call(as_class(machine, function), arguments)
        return machine.opaque(f"{name}()", ()) if name.startswith(_READ_ONLY) else MISSING

    def _buildable(self, machine: Machine, arguments: Arguments) -> Record:
        """`run.Config(target, ...)`, which keeps the arguments and calls nothing."""
        target = arguments.get(0, default=None)
        if type(target) is Record:
            record: Record = clone(machine, target, deep=False)
        else:
            record = machine.heap.record(as_class(machine, target), {})
        initialise(machine, record, arguments.rest())
        return record

    def _launch(self, machine: Machine, arguments: Arguments) -> Unknown:
        config = arguments.get(0, "config", None)
        if arguments.get(2, "trainer") is not MISSING:
            named = dict(zip(_NEMO_ARGUMENTS, arguments.positional, strict=False))
            config = machine.heap.record(_RUN, {**named, **arguments.keywords})
        if len(self.launches) < _MOST_LAUNCHES:
            self.launches.append((clone(machine, config, deep=True), arguments))
        return machine.unknown("it comes from a training run")

    def _fit(self, trainer: Record, machine: Machine, arguments: Arguments) -> Unknown:
        """Lightning's `trainer.fit(model, datamodule)`."""
        given = dict(zip(("model", "datamodule"), arguments.positional, strict=False)) | arguments.keywords
        parts = {"model": given.get("model"), "data": given.get("datamodule"), "trainer": Slot(trainer)}
        keywords = {name: slot for name, slot in parts.items() if slot}
        return self._launch(machine, Arguments([], keywords, arguments.at))

    def class_defaults(self, name: str) -> Mapping[str, Any]:
        return _MLA_DEFAULTS if name.endswith(".MLATransformerConfig") else {}

    def is_declarative(self, cls: Class) -> bool:
        return cls.qualified.startswith(("megatron.", "nemo.")) or (not cls.path and self.trusts_base(cls))

    def follows(self, method: Function) -> bool:
        # The common base of the model configs only forwards fields to `transformer`, as `spelling` does.
        return super().follows(method) and not method.qualified.startswith(f"{BRIDGE}.models.common.")

    def only_reads(self, cls: Class | None, method: str) -> bool:
        return method in _READING_METHODS and (cls is None or section_of(cls) is not None)

    def spelling(self, record: Record, name: str) -> str:
        if name not in _ALIASES:
            return name
        if name == "transformer" and section_of(record.cls) == "model":
            return ""
        if name == "text_config" and record.cls is pretrained.HF_CONFIG:
            return ""
        if name == "sequence_length" and "GPTDatasetConfig" in record.cls.names:
            # From 0.6 on, only the constructor takes the old name.
            return "seq_length" if self.release.bridge < (0, 6) or "seq_length" not in record.cells else name
        return TWINS[name] if name in TWINS and section_of(record.cls) == "mixed_precision" else name

    def default(self, machine: Machine, record: Record, name: str) -> Any:
        cls = record.cls
        if cls is pretrained.BRIDGE:
            return pretrained.bridge_attribute(record, name)
        if name == "add" and cls.name == "Experiment":
            return Native(name, self._launch)
        if name == "fit" and cls.name == "Trainer":
            return Native(name, partial(self._fit, record))
        section = section_of(cls)
        if cls.complete or section is None or unread_ancestor(cls):
            return super().default(machine, record, name)
        if (
            pretrained.MODEL_ID in record.cells
            and (data := self._architectures.field(record, name)) is not MISSING
        ):
            return self._keep(machine, record, name, data)
        if known := self.fields.get(f"{section}.{name}".lstrip(".")):
            return self._keep(machine, record, name, known.default)
        if name.startswith("_") or section == "model":
            return machine.unknown(f"{cls.name}.{name} is not known")
        return MISSING

    def _keep(self, machine: Machine, record: Record, name: str, data: Any) -> Any:
        """A default as a value. A list may be changed in place, so the object has to hold on to it."""
        value = from_data(machine, data)
        if isinstance(data, tuple):
            machine.heap.write(record.cells, name, Slot(value, record.cls.name))
        return value

    def has(self, machine: Machine, record: Record, name: str) -> bool | Unknown:
        section = section_of(record.cls)
        if section and not record.cls.complete and f"{section}.{name}" in self.fields:
            return True
        return super().has(machine, record, name)
