"""Bridge's mixed-precision presets (`training/mixed_precision.py`), which overwrite other sections."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from parlint.core.values import Data, Undetermined, Unknown
from parlint.recipe import keys
from parlint.recipe.fields import bridge_fields, field
from parlint.recipe.release import NEWEST

if TYPE_CHECKING:
    from parlint.recipe.view import View

Preset = dict[str, Data]

_BF16: Preset = {"bf16": True, "params_dtype": "bfloat16", "pipeline_dtype": "bfloat16"}
_FP16: Preset = {
    "fp16": True,
    "params_dtype": "float16",
    "pipeline_dtype": "float16",
    "grad_reduce_in_fp32": False,
}
_FP8: Preset = {"fp8": "hybrid", "fp8_param_gather": True}
_NVFP4: Preset = {**_BF16, "fp4": "e2m1", "fp4_param_gather": True}


def _bf16_ends(start: int, end: int) -> Preset:
    return {
        "first_last_layers_bf16": True,
        "num_layers_at_start_in_bf16": start,
        "num_layers_at_end_in_bf16": end,
    }


_SCHEMES: dict[str, Preset] = {
    "": {},
    "_with_fp8_delayed_scaling": {**_FP8, "fp8_recipe": "delayed"},
    "_with_fp8_current_scaling": {**_FP8, **_bf16_ends(1, 1)},
    "_with_fp8_subchannel_scaling": {"fp8": "hybrid", "fp8_recipe": "blockwise"},
    "_with_mxfp8": {**_FP8, "fp8": "e4m3", "fp8_recipe": "mxfp8", "reuse_grad_buf_for_mxfp8_param_ag": True},
}

PRESETS: dict[str, Preset] = {
    **{
        f"{name}{suffix}_mixed": {**base, **scheme}
        for name, base in (("bf16", _BF16), ("fp16", _FP16))
        for suffix, scheme in _SCHEMES.items()
    },
    "nemotron_h_bf16_with_fp8_current_scaling_mixed": {**_BF16, **_FP8, **_bf16_ends(2, 2)},
    "nanov2_bf16_with_fp8_current_scaling_mixed": {
        **_BF16,
        **_FP8,
        **_bf16_ends(2, 2),
        "fp8_recipe": "blockwise",
    },
    "bf16_with_nvfp4_mixed": _NVFP4,
    "nemotron_3_super_bf16_with_nvfp4_mixed": {**_NVFP4, **_bf16_ends(0, 14)},
    "nemotron_3_ultra_bf16_with_nvfp4_mixed": {**_NVFP4, **_bf16_ends(0, 16)},
}

CUSTOM = "MixedPrecisionConfig"
TWINS = {"fp8_param": "fp8_param_gather", "fp4_param": "fp4_param_gather"}


def overwritten_keys() -> list[str]:
    """The settings of other sections that share a name with one of `mixed_precision`."""
    fields = bridge_fields(NEWEST)
    names = [key.partition(".")[2] for key in fields if key.startswith("mixed_precision.")]
    candidates = (f"{section}.{name}" for section in ("model", "optimizer", "ddp") for name in names)
    return [key for key in candidates if key in fields]


def after_precision(view: View, key: str) -> Any:
    chosen = view.declared(keys.PRECISION)
    if chosen is None:
        return view.declared(key)
    name = key.partition(".")[2]
    if chosen == CUSTOM or f"mixed_precision.{name}" in view.recipe.settings:
        data = view.declared(f"mixed_precision.{name}")
        return view.declared(f"mixed_precision.{TWINS[name]}") if data is None and name in TWINS else data
    preset = PRESETS.get(str(chosen).replace("-", "_"))
    name = TWINS.get(name, name)
    known = field(f"mixed_precision.{name}", view.release)
    if preset is None or known is None or isinstance(data := preset.get(name, known.default), Unknown):
        raise Undetermined(keys.PRECISION, f"{chosen} is not a known preset")
    return data
