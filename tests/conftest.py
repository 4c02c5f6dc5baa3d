import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def _isolated(tmp_path_factory):
    """Keep the user's caches, terminal, git settings and CI variables out of the tests."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GIT", "CI_", "HF_", "HUGGINGFACE_")) or name.endswith("_COLOR"):
                patch.delenv(name)
        patch.delenv("COLUMNS", raising=False)
        patch.setenv("PARLINT_CACHE_DIR", str(home / "cache"))
        patch.setenv("PARLINT_DEBUG", "1")
        patch.setenv("HF_HOME", str(home / "huggingface"))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        yield
