"""The classes of dataset that Bridge's checks tell apart."""

from parlint.api import Context, keys

_PRETRAINING = ("GPTDatasetConfig", "MockGPTDatasetConfig", "GPTFIMDatasetConfig")
_FINE_TUNING = ("FinetuningDatasetConfig", "HFDatasetConfig", "GPTSFTDatasetConfig")
_MULTIMODAL = ("DirectHFSFTDatasetConfig", "EnergonDatasetConfig", "MockVLMSFTDatasetConfig")


def is_pretraining(c: Context) -> bool:
    """A config that names no dataset class is taken to pretrain."""
    return c.get(keys.DATASET) in (None, *_PRETRAINING)


def is_fine_tuning(c: Context) -> bool:
    return c[keys.DATASET] in _FINE_TUNING or pads_each_batch(c)


def pads_each_batch(c: Context) -> bool:
    """Whether Bridge requires a length that CP and SP can split, though samples may be shorter."""
    return c.release.bridge >= (0, 6) and c.get(keys.DATASET) in _MULTIMODAL
