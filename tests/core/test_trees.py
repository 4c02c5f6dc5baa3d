import os

import pytest

from parlint.core import limits
from parlint.core.errors import InputError, UsageError
from parlint.core.git import GitTree
from parlint.core.tree import DiskTree
from support import commit, write


def test_a_revision_sees_its_own_files(tmp_path):
    first = commit(tmp_path, {"a/base.yaml": "old"})
    commit(tmp_path, {"a/base.yaml": "new", "a/later.yaml": "x"})
    tree = GitTree(str(tmp_path), first)
    assert tree.source(str(tmp_path / "a/base.yaml")).text == "old"
    assert tree.names(str(tmp_path / "a")) == ["base.yaml"]
    assert not tree.is_file(str(tmp_path / "a/later.yaml"))


def test_a_revision_follows_links_only_inside_itself(tmp_path):
    write(tmp_path, {"outside.yaml": "private", "repo/real/a.yaml": "inside"})
    repo = tmp_path / "repo"
    for name, target in {"in": "real", "out.yaml": "../outside.yaml", "up": "..", "loop": "loop"}.items():
        (repo / name).symlink_to(target)
    tree = GitTree(str(repo), commit(repo, {}))
    assert tree.source(str(repo / "in/a.yaml")).text == "inside"
    for path in (repo / "out.yaml", repo / "up/outside.yaml", repo / "loop", tmp_path / "outside.yaml"):
        with pytest.raises(InputError, match="no such file"):
            tree.source(str(path))


def test_a_file_too_large_does_not_spoil_the_next_read(tmp_path):
    tree = GitTree(str(tmp_path), commit(tmp_path, {"big": "x" * 3 * limits.FILE_BYTES, "small": "y"}))
    with pytest.raises(InputError, match="larger than 1 MiB"):
        tree.source(str(tmp_path / "big"))
    assert tree.source(str(tmp_path / "small")).text == "y"


@pytest.mark.parametrize("revision", ["nowhere", "--output=x"])
def test_an_unknown_revision_is_named(tmp_path, revision):
    commit(tmp_path, {})
    with pytest.raises(UsageError, match="unknown git revision"):
        GitTree(str(tmp_path), revision)


def test_tracking_records_reads_and_misses_for_outer_trackers_too(tmp_path):
    write(tmp_path, {"a": "1"})
    tree = DiskTree()
    with tree.track() as outer:
        tree.source(str(tmp_path / "a"))
        with tree.track() as inner:
            tree.is_file(str(tmp_path / "missing"))
    assert inner == {str(tmp_path / "missing")}
    assert outer == {str(tmp_path / "a"), str(tmp_path / "missing")}


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.yaml")
    with pytest.raises(InputError):
        DiskTree().source(str(tmp_path / "pipe.yaml"))
