"""Regenerate `parlint/data/flags.json`: the names, arity, types, choices and defaults of Megatron-LM's flags.

usage: python scripts/extract_flags.py MEGATRON_LM_CLONE

The newest wheel gives today's flags. The clone's tags and entry scripts give the ones that are, or once
were, accepted besides. Nothing is imported.
"""

from __future__ import annotations

import ast
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from extract_fields import Class, Sources, default_of
from wheels import DATA, unpacked

from parlint.core.git import git
from parlint.recipe.release import KNOWN

SWITCHES = {"store_true": True, "store_false": False}


class Flag(NamedTuple):
    dest: str
    arity: int | str
    """0 for a switch, else argparse's `nargs`."""
    kind: str | bool
    """The name of its type, or what a switch stores."""
    choices: list[Any]
    default: Any


Options = dict[str, ast.expr]
Flags = Iterator[tuple[str, Flag]]


def constant(node: ast.expr | None) -> Any:
    try:
        return default_of(node)
    except ValueError:
        return None


def describe(names: list[str], options: Options, inferred: dict[str, Any]) -> Flags:
    """The flags of one `add_argument` call."""
    given = inferred | {key: constant(node) for key, node in options.items()}
    given |= {key: ast.unparse(options[key]).strip("'") for key in ("type", "action") if key in options}
    names = given.get("arg_names") or names
    dest = given.get("dest") or max(names, key=lambda name: name.startswith("--"))[2:].replace("-", "_")
    action, choices = given.get("action", ""), given.get("choices")
    for name in names:
        if action in SWITCHES:
            yield name, Flag(dest, 0, SWITCHES[action], [], given.get("default", not SWITCHES[action]))
        elif action.endswith("BooleanOptionalAction"):
            yield name, Flag(dest, 0, True, [], given.get("default"))
            yield f"--no-{name[2:]}", Flag(dest, 0, False, [], given.get("default"))
        else:
            kind = given.get("type", "str")
            arity = "*" if action == "store_const" else given.get("nargs") or 1
            listed = list(choices) if isinstance(choices, list | tuple) else []
            yield name, Flag(dest, arity, kind if kind.isidentifier() else "", listed, given.get("default"))


def calls(tree: ast.AST, name: str) -> Iterator[ast.Call]:
    return (n for n in ast.walk(tree) if isinstance(n, ast.Call) and ast.unparse(n.func).endswith(name))


def keywords(call: ast.Call) -> Options:
    return {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}


def declared(tree: ast.AST) -> Flags:
    for call in calls(tree, ".add_argument"):
        names = [name for name in map(constant, call.args) if isinstance(name, str) and name.startswith("--")]
        if names:
            yield from describe(names, keywords(call), {})


def infer(node: ast.expr, find: Callable[[str], Class | None]) -> dict[str, Any]:
    """What Megatron's `ArgumentGroupFactory` makes of an annotation."""
    if isinstance(node, ast.BinOp):
        return infer(node.left, find) if ast.unparse(node.right) == "None" else {"type": ""}
    if not isinstance(node, ast.Subscript):
        name = ast.unparse(node)
        members = [n for n in found[1].body if isinstance(n, ast.Assign)] if (found := find(name)) else []
        return (
            {"choices": [ast.unparse(member.targets[0]) for member in members]} if members else {"type": name}
        )
    head = ast.unparse(node.value).lower().removeprefix("typing.")
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if head == "literal":
        return {"type": type(constant(items[0])).__name__, "choices": list(map(constant, items))}
    if head in ("list", "tuple"):
        return infer(items[0], find) | {"nargs": "+"}
    return infer(items[0], find) if head == "optional" else {"type": ""}


def generated(function: ast.FunctionDef, sources: Sources) -> Flags:
    """The flags that a function makes from the fields of dataclasses."""
    lists = {ast.unparse(n.targets[0]): n.value for n in ast.walk(function) if isinstance(n, ast.Assign)}
    for call in calls(function, "ArgumentGroupFactory"):
        cls, options = sources.find("megatron.training.arguments", ast.unparse(call.args[0])), keywords(call)
        assert cls, ast.unparse(call)
        exclude = options.get("exclude")
        excluded = constant(lists.get(ast.unparse(exclude), exclude)) if exclude else []
        prefix = constant(options.get("prefix"))
        for name, field in sources.fields(cls).items():
            settings = keywords(field.value) if isinstance(field.value, ast.Call) else {}
            if name not in (excluded or []) and constant(settings.get("init")) is not False:
                yield from of_field(f"{prefix}_{name}" if prefix else name, field, cls, sources)


def of_field(dest: str, field: ast.AnnAssign, cls: Class, sources: Sources) -> Flags:
    inferred = infer(field.annotation, lambda name: sources.find(cls[0], name))
    inferred |= {"dest": dest, "default": constant(field.value)}
    name = dest.replace("_", "-")
    names = [f"--{name}"]
    if inferred.get("type") == "bool":
        inferred["action"] = "store_true" if inferred["default"] is False else "store_false"
        names = names if inferred["default"] is False else [f"--no-{name}", f"--disable-{name}"]
    metadata = keywords(field.value).get("metadata") if isinstance(field.value, ast.Call) else None
    options: Options = {}
    if isinstance(metadata, ast.Name):  # the one shared constant makes a pair of switches
        names, inferred["action"] = [f"--{name}"], "BooleanOptionalAction"
    elif isinstance(metadata, ast.Dict) and isinstance(meta := metadata.values[0], ast.Dict):
        options = {constant(key): value for key, value in zip(meta.keys, meta.values, strict=True)}
    return describe(names, options, inferred)


def released(version: str) -> dict[str, Flag]:
    root = unpacked("megatron-core", version)
    if not (path := root / "megatron" / "training" / "arguments.py").exists():
        return {}
    tree, sources = ast.parse(path.read_bytes()), Sources([root])
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    return dict(declared(tree)) | {name: flag for one in functions for name, flag in generated(one, sources)}


def historical(clone: str) -> Flags:
    """The flags of every tagged `arguments.py`, and those of today's entry scripts."""
    paths = {
        f"{tag}:{path}" for tag in git(clone, "tag").decode().split() for path in arguments_files(clone, tag)
    }
    scripts = ("pretrain_*.py", "train_*.py", "megatron/*.py", "examples/*.py", "tasks/*.py")
    paths |= set(git(clone, "grep", "-lF", "add_argument_group(", "HEAD", "--", *scripts).decode().split())
    for blob in sorted(set(git(clone, "rev-parse", *paths).decode().split())):
        yield from declared(ast.parse(git(clone, "cat-file", "blob", blob)))


def arguments_files(clone: str, tag: str) -> list[str]:
    names = ("megatron/arguments.py", "megatron/training/arguments.py", "megatron/post_training/arguments.py")
    return git(clone, "ls-tree", "--name-only", tag, "--", *names).decode().split()


def widened(flag: Flag, older: Flag) -> Flag:
    """A flag that accepts whatever either release did."""
    if flag.arity != older.arity and 0 not in (flag.arity, older.arity):
        flag = flag._replace(arity="*" if {flag.arity, older.arity} & {"*", "?"} else "+")
    if flag.kind == "int" and older.kind == "float":
        flag = flag._replace(kind="float")
    added = [choice for choice in older.choices if flag.choices and choice not in flag.choices]
    return flag._replace(choices=flag.choices + added)


def main() -> None:
    warnings.simplefilter("ignore")  # about escapes in old sources
    newest, *older = [released(core) for _, core in reversed(KNOWN.values())]
    others = set()
    for name, flag in [*(item for flags in older for item in flags.items()), *historical(sys.argv[1])]:
        if name in newest:
            newest[name] = widened(newest[name], flag)
        else:
            others.add(name)
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(flag)}" for name, flag in sorted(newest.items()))
    text = f'{{"flags": {{\n{rows}\n}},\n"others": {json.dumps(sorted(others), indent=0)}}}\n'
    (DATA / "flags.json").write_text(text)
    print(f"{len(newest)} flags, and {len(others)} of other releases and entry scripts")


if __name__ == "__main__":
    main()
