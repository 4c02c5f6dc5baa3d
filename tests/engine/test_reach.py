import os

import pytest

from parlint.core.git import GitTree
from parlint.dialects import DIALECTS
from parlint.engine.reach import Reach
from parlint.engine.reach.imports import Changes, imported, parts_of
from parlint.load.files import reader_name
from parlint.load.loader import Loader, Setup
from parlint.review.versions import read_version
from support import commit, run

HELPERS = "SIZE = 1\n\n\ndef used():\n    return SIZE\n\n\ndef other():\n    return 0\n"
USERS = {
    "named.py": "from pkg.helpers import used\n\ndef f():\n    return used()\n",
    "alias.py": "from pkg import again\n\ndef f():\n    return again()\n",
    "module.py": "import pkg.helpers as h\n\ndef f():\n    return h.used()\n",
    "star.py": "from pkg.helpers import *\n\ndef f():\n    return used()\n",
    "late.py": "def f():\n    from pkg.helpers import used\n    return used()\n",
    "pkg/relative.py": "from . import helpers\n\ndef f():\n    return helpers.used()\n",
    "chain.py": "import pkg.helpers\n\ndef f():\n    return pkg.helpers.used()\n",
    "guarded.py": "try:\n    from pkg.helpers import used\nexcept ImportError:\n    used = None\n",
    "wrapped.py": "from pkg.helpers import (  # (both)\n    other,\n    used as mine,\n)\n",
    "continued.py": "from pkg.helpers \\\n    import other, \\\n    used\n",
    "by_name.py": "from importlib import import_module\nNAME = 'pkg.helpers'\nM = import_module(NAME)\n",
    "linked.py": "from link_to_pkg.helpers import used\n",
    "newer.py": "from pkg.helpers import used\nsyntax of ? the future\n",
}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (HELPERS.replace("SIZE = 1", "SIZE = 2"), {*USERS}),
        (HELPERS + "setup()\n", {*USERS, "bystander.py"}),
        (HELPERS + "# a comment\n", set()),
    ],
)
def test_a_change_is_followed_by_name(tmp_path, edit, expected):
    files = {
        **USERS,
        "pkg/helpers.py": HELPERS,
        "pkg/__init__.py": "from .helpers import used as again\n",
        "bystander.py": "from pkg.helpers import other\n\ndef f():\n    return other()\n",
        "namesake.py": "from elsewhere import used\n",
        "vendor/helpers.py": HELPERS,
        "other_helpers.py": "from vendor.helpers import used\n",
        "library.py": "import torch.helpers as h\nprint(h)\n",
    }
    commit(tmp_path, files)
    commit(tmp_path, {"pkg/helpers.py": edit})
    old, new = (GitTree(str(tmp_path), name) for name in ("HEAD^", "HEAD"))
    paths = {str(tmp_path / name): name for name in files}
    found = Reach(list(paths), Loader(new, Setup(DIALECTS))).of([str(tmp_path / "pkg/helpers.py")], old)
    assert {paths[path] for path in found} - {"pkg/helpers.py", "pkg/__init__.py"} == expected


RECIPE = """\
from megatron.bridge.recipes.qwen import qwen3_8b_pretrain_config
{}

def run_config():
    cfg = qwen3_8b_pretrain_config()
    cfg.model.tensor_model_parallel_size = {}
    cfg.model.sequence_parallel = True
    return cfg
"""
RL = """\
policy:
  model_name: Qwen/Qwen3-8B
  megatron_cfg: {enabled: true, tensor_model_parallel_size: 2, sequence_parallel: true}
cluster: {num_nodes: 1, gpus_per_node: 8}
"""
PROJECT = {
    "pkg/__init__.py": "",
    "pkg/sizes.py": "SMALL = 2\n",
    "pkg/again.py": "from . import sizes as table\n",
    "by_getattr.py": RECIPE.format("from pkg import sizes", "getattr(sizes, 'SMALL')"),
    "by_package.py": RECIPE.format("import pkg.sizes", "getattr(pkg.sizes, 'SMALL')"),
    "by_alias.py": RECIPE.format("import pkg.sizes as s\nheld = s", "held.SMALL"),
    "by_export.py": RECIPE.format("from pkg.again import table", "table.SMALL"),
    "test_run.py": RECIPE.format("from pkg.sizes import SMALL", "SMALL"),
    "tuned.yaml": "# parlint: recipe=by_getattr.py::run_config\ntrain:\n  global_batch_size: 128\n",
    "conf/grpo-16k.yaml": RL,
    "common.env": "CONFIG=conf/grpo-$((8 * 2))k.yaml\n",
    "launch.sh": 'source "$(dirname "$0")/common.env"\nuv run examples/run_grpo.py --config $CONFIG\n',
}


@pytest.mark.parametrize(("edited", "users"), [("pkg/sizes.py", 6), ("conf/grpo-16k.yaml", 2)])
def test_every_file_whose_depends_changed_is_reached(tmp_path, edited, users):
    commit(tmp_path, PROJECT)
    commit(tmp_path, {edited: PROJECT[edited].replace(" 2", " 3")})
    old, new = (Loader(GitTree(str(tmp_path), name), Setup(DIALECTS)) for name in ("HEAD^", "HEAD"))
    changed, paths = str(tmp_path / edited), [str(tmp_path / name) for name in PROJECT]
    versions = {path: read_version(new, path) for path in paths}
    affected = {path for path, version in versions.items() if version.recipes and changed in version.depends}
    assert len(affected) == users
    assert affected <= Reach(paths, new).of([changed], old.tree)
    assert affected <= Reach(paths, new).of([changed], None)
    assert run("review", "HEAD^", cwd=tmp_path).code == 1
    assert run("check", edited, "--dependents", cwd=tmp_path).code == 1


def reached_by(tmp_path, files, edits):
    commit(tmp_path, files)
    commit(tmp_path, edits)
    old, new = (GitTree(str(tmp_path), name) for name in ("HEAD^", "HEAD"))
    paths = {str(tmp_path / name): name for name in files if reader_name(name)}
    changed = [str(tmp_path / name) for name in edits]
    return {paths[path] for path in Reach(list(paths), Loader(new, Setup(DIALECTS))).of(changed, old)} - {
        *edits
    }


@pytest.mark.parametrize(
    "middle",
    [
        "import pkg.helpers as h\n\ndef f():\n    return h.other()\n",
        "import pkg.more\nimport pkg.helpers\n\ndef f():\n    return pkg.more.value\n",
        "from pkg.helpers import used\n\ndef f(x: used) -> used:\n    return x\n",
        "if TYPE_CHECKING:\n    from pkg.helpers import used\n\ndef f():\n    return 0\n",
        "from pkg.helpers import used\n\ndef f():\n    return 0\n\nif __name__ == '__main__':\n    used()\n",
    ],
    ids=["attribute", "sibling", "annotation", "type checking", "main"],
)
def test_a_change_stops_at_a_function_that_cannot_see_it(tmp_path, middle):
    files = {"pkg/helpers.py": HELPERS, "middle.py": middle, "far.py": "from middle import f\n"}
    assert reached_by(tmp_path, files, {"pkg/helpers.py": HELPERS.replace("= 1", "= 2")}) == {"middle.py"}


@pytest.mark.parametrize(("part", "expected"), [("training/setup", set()), ("recipes/common", {"mine.py"})])
def test_only_the_parts_of_bridge_that_make_configs_pass_a_change_on(tmp_path, part, expected):
    path, module = f"src/megatron/bridge/{part}.py", f"megatron.bridge.{part.replace('/', '.')}"
    files = {path: HELPERS, "mine.py": f"from {module} import used\n"}
    assert reached_by(tmp_path, files, {path: HELPERS.replace("= 1", "= 2")}) == expected


SCRIPTS = {
    "jobs/train.sh": "echo one\n",
    "notes/1.2.md": "one\n",
    "named.sh": "bash jobs/train.sh\n",
    "built.sh": "for task in train tune; do bash jobs/$task.sh; done\n",
    "chatty.sh": "echo about to train; bash jobs/other.sh\n",
}


@pytest.mark.parametrize(
    ("edited", "expected"), [("jobs/train.sh", {"named.sh", "built.sh"}), ("notes/1.2.md", set())]
)
def test_a_script_builds_a_file_name_only_where_a_variable_has_its_extension(tmp_path, edited, expected):
    assert reached_by(tmp_path, SCRIPTS, {edited: "echo two\n"}) == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("a/requirements.txt", "megatron-bridge==0.5.1", "megatron-bridge==0.8.0", {"a/run.yaml"}),
        ("a/requirements.txt", "megatron-bridge==0.5.1", "numpy", {"a/run.yaml"}),
        ("a/requirements.txt", "megatron-bridge==0.5.1", "megatron-bridge==0.5.1\nnumpy", set()),
        ("b/docker/Dockerfile", "FROM scratch", "RUN pip install megatron-core==0.16.0", {"b/run.yaml"}),
        ("x/package_info.py", "MAJOR = 0\nMINOR = 5", "MAJOR = 0\nMINOR = 6", {"a/run.yaml", "b/run.yaml"}),
    ],
)
def test_a_new_pin_reaches_the_files_that_run_on_it(tmp_path, name, old, new, expected):
    assert reached_by(tmp_path, {name: old, "a/run.yaml": RL, "b/run.yaml": RL}, {name: new}) == expected


def test_a_flag_that_a_fork_drops_reaches_the_scripts_that_pass_it(tmp_path):
    declares = "group.add_argument('--lr')\n"
    files = {
        "megatron/training/arguments.py": declares + "group.add_argument('--own-norm')\n",
        "passes.sh": "torchrun pretrain_gpt.py --lr 1 --own-norm\n",
        "plain.sh": "torchrun pretrain_gpt.py --lr 1\n",
    }
    assert reached_by(tmp_path, files, {"megatron/training/arguments.py": declares}) == {"passes.sh"}


@pytest.mark.parametrize(
    ("launcher", "expected"),
    [
        (RECIPE.format("from pkg.sizes import SMALL", "SMALL"), {"start.py", "job.sh"}),
        ("from pkg.sizes import SMALL\nprint(SMALL)\n", {"start.py"}),
    ],
    ids=["builds a config", "does not"],
)
def test_a_script_rests_on_what_its_program_imports_only_if_that_is_followed(tmp_path, launcher, expected):
    files = {"pkg/sizes.py": "SMALL = 2\n", "start.py": launcher, "job.sh": "torchrun start.py\n"}
    assert reached_by(tmp_path, files, {"pkg/sizes.py": "SMALL = 4\n"}) == expected


@pytest.mark.parametrize(
    "program",
    ['PATH = join(HERE, "conf", "run.yaml")\n', '@hydra.main(config_name="run")\ndef main(): ...\n'],
)
@pytest.mark.parametrize("edited", ["conf/run.yaml", "conf/parent.yaml"])
def test_a_script_rests_on_the_default_config_of_its_program(tmp_path, program, edited):
    files = {
        "conf/parent.yaml": RL,
        "conf/run.yaml": "defaults: parent.yaml\n",
        "start.py": program,
        "job.sh": "python start.py\n",
    }
    assert "job.sh" in reached_by(tmp_path, files, {edited: files[edited] + "seed: 1\n"})


@pytest.mark.parametrize("top", ["code", "nemo", "work"])
def test_a_relative_import_is_followed_whatever_the_folders_above_are_called(top):
    helpers, user = (os.path.join(os.sep, top, "pkg", name) for name in ("helpers.py", "user.py"))
    changes = Changes({helpers: {"used"}}, frozenset(parts_of(helpers)))
    assert changes.touch(imported(user, "from .helpers import used\n"))
    assert not changes.touch(imported(user, "from .helpers import other\n"))
