import pytest

from parlint.core.values import Unknown
from support import load, write


@pytest.fixture
def read(tmp_path):
    """Write `config.yaml`, and other files beside it, and give its configs."""

    def read(text, others=None, name="config.yaml", **flags):
        return load(write(tmp_path, {name: text, **(others or {})}) / name, **flags)

    return read


@pytest.fixture
def values():
    """A config's values for some keys, with `...` for an unknown one."""

    def values(recipe, *keys):
        return [... if isinstance(data := recipe.value(key).data, Unknown) else data for key in keys]

    return values
