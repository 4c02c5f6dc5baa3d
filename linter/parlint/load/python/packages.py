"""Which Python packages parlint reads, which it knows by name alone, and which are the user's own."""

from __future__ import annotations

import os
import sys

BRIDGE = "megatron.bridge"
NEMO = "nemo"
FRAMEWORKS = ("megatron", NEMO)
RECIPE_PACKAGES = ("perf_recipes", "recipes")
"""Those of Bridge in which its launchers look for a recipe."""
RECIPE_ENDINGS = ("_config", "_recipe")

_LIBRARIES = frozenset({"torch", "transformers", "numpy", "lightning", "nemo_run", "omegaconf", "fiddle"})
TRUSTED = _LIBRARIES | {*FRAMEWORKS, "pytorch_lightning", "transformer_engine", "modelopt"}
# The parts of the frameworks that make configs. The rest trains, and following it would tell nothing.
_FOLLOWED = (
    *(f"{BRIDGE}.{name}" for name in (*RECIPE_PACKAGES, "models", "data", "peft", "diffusion")),
    *(f"{BRIDGE}.utils.{name}" for name in ("cuda_graph", "activation_map", "vocab_utils")),
    *(f"{BRIDGE}.training.{name}" for name in ("config", "comm_overlap", "mixed_precision", "dpo")),
    *(f"{BRIDGE}.training.{name}" for name in ("flex_dispatcher_backend", "deepep", "tokenizers")),
    *(f"nemo.collections.{name}" for name in ("llm", "vlm", "speechlm", "diffusion", "avlm")),
)
_SOURCES = ("megatron/bridge", "megatron/core", "megatron/training", "nemo/collections", "nemo/lightning")
_NOT_FOLLOWED = (f"{BRIDGE}.models.conversion", f"{BRIDGE}.models.hf_pretrained", "nemo.collections.llm.api")


def is_library(module: str) -> bool:
    """Whether the name always means an installed package, and never a file of the repository."""
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or top in _LIBRARIES


def is_followed(module: str) -> bool:
    """Whether an import leads into the module's source, where there is any."""
    if not _within(module, FRAMEWORKS):
        return True
    return _within(module, _FOLLOWED) and not _within(module, _NOT_FOLLOWED)


def is_framework_code(path: str) -> bool:
    """Whether a file lies in the source of Megatron or NeMo, and is none of their recipes."""
    posix = path.replace(os.sep, "/")
    in_source = any(f"/{package}/" in posix for package in _SOURCES)
    return in_source and not any(f"/{package}/" in posix for package in RECIPE_PACKAGES)


def _within(module: str, packages: tuple[str, ...]) -> bool:
    return any(module == package or module.startswith(package + ".") for package in packages)
