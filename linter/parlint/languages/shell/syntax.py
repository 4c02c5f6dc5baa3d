"""Statements and word boundaries, from tree-sitter-bash."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from parlint.core.limits import Budget
from parlint.core.source import Source
from parlint.languages.shell.text import Text, join, written

_PLACEHOLDER = re.compile(r"(?<=[= \"'/])<[A-Za-z][\w ,./`-]{0,200}(?<! )>")
# The grammar rejects or misreads these in valid scripts. words.py reads them, so they can be hidden.
_HIDDEN = re.compile(
    r"\\\\|\\[ \t<>]|[^\t\n -~]|\b\d{1,2}#(?=[\w$])"
    r"|\$\(\([^()\n]{0,400}\)\)|\$\{[^{}\n]{0,400}\}|`#[^`\n]{0,400}`"
)
_TIME = re.compile(
    r"((?:\A|(?<!\\)\n|[;&(])[ \t]*)time(?: -p)?(?= [^-=])"
)  # a keyword that the grammar lacks
_IDLE_CONTINUATION = re.compile(r"(?<=\n)\\\n|\\(?=\n[ \t]*\n|\n?\Z)")
_DOCUMENT = re.compile(r"""^[^#\n]*?(?<!<)<<-?[ \t]*['"\\]?([A-Za-z_]\w*)(?:\\\n|.)*\n""", re.M)
# With the comment lines after it, since the tree is slow to search among many comments in a row.
_LINE_END = re.compile(r"(?<![\\\n])\n(?:[ \t]*(?:#.*)?\n)*")
_ONE_LINE = (
    "command",
    "variable_assignments",
    "declaration_command",
    "redirected_statement",
    "file_redirect",
)
_REPARSES = 8
_NESTED_EXPANSIONS = 4
_CHUNK = 512
_EXPRESSIONS = ("binary_expression", "unary_expression", "parenthesized_expression", "ternary_expression")


def file_text(source: Source) -> Text:
    """A script, with placeholders such as `<path to the data>` unknown."""
    parts: list[Text] = []
    done = 0
    for match in _PLACEHOLDER.finditer(source.text):
        placeholder = written(source, *match.span()).unknown(f"{match[0]} is a placeholder")
        parts += (written(source, done, match.start()), placeholder)
        done = match.end()
    return join([*parts, written(source, done, len(source.text))])


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def parse(script: Text, budget: Budget) -> tuple[Node, Text]:
    """The syntax tree, and the text that its byte offsets count in."""
    root = _known_tree(script.chars, budget)
    for _ in range(_REPARSES):
        if not (ends := sorted(set(_overrun(root, script.chars, budget)))):
            break
        script = join([script.cut(start, end) for start, end in pairwise([0, *ends, len(script.chars)])], ";")
        root = _known_tree(script.chars, budget)
    return root, script


def _overrun(root: Node, chars: str, budget: Budget) -> Iterator[int]:
    """Where a command needs a semicolon: after `A=1 B=2`, or a long pipe, the grammar misses the line end."""
    for match in _LINE_END.finditer(chars):
        budget.spend()
        node = root.descendant_for_byte_range(match.start(), match.start() + 1)
        if node is None or node.type not in (*_ONE_LINE, "ERROR"):
            continue
        budget.spend(node.child_count // 16)
        before = [one for one in node.children if one.end_byte <= match.start() and one.type != "comment"]
        if before and (node.type != "ERROR" or before[-1].type == "variable_assignment"):
            yield before[-1].end_byte


def _known_tree(chars: str, budget: Budget) -> Node:
    """Scripts source the same few files. Each use costs the budget the same, so that no limit moves."""
    if known := _latest(chars):
        root, cost = known[0]
        budget.spend(cost)
        return root
    before = budget.left
    root = _tree(chars, budget)
    known.append((root, before - budget.left))
    return root


@lru_cache(maxsize=32)
def _latest(chars: str) -> list[tuple[Node, int]]:
    """A place for the tree of a text."""
    return []


def _tree(chars: str, budget: Budget) -> Node:
    for _ in range(_NESTED_EXPANSIONS):
        chars = _HIDDEN.sub(lambda match: match[0] if match[0].count('"') % 2 else "x" * len(match[0]), chars)
    chars = _TIME.sub(lambda match: match[1].ljust(len(match[0])), chars)
    chars = _without_documents(chars, budget).replace(" == ", " != ")  # else what follows is a regex
    data = _IDLE_CONTINUATION.sub(lambda match: " " * len(match[0]), chars).encode() + b"\n"
    allowance = reads = 2000 + 8 * len(data) // _CHUNK + len(data) // 4

    def read(offset: int, _: object) -> bytes:  # error recovery can reread the text without end
        nonlocal reads
        reads -= 1
        return data[offset : offset + _CHUNK] if reads > 0 else b""

    budget.spend(10 + len(data) // 16 + 4 * data.count(b"|"))  # a long pipeline is slow to parse
    root = Parser(_bash()).parse(read).root_node
    budget.spend(allowance - reads if reads > 0 else 1 << 60)
    return root


def _without_documents(chars: str, budget: Budget) -> str:
    """The text with the bodies of its here-documents hidden."""
    parts, done = [], 0
    while match := _DOCUMENT.search(chars, done):
        budget.spend(1 + len(chars) // 2000)
        end = re.compile(rf"^\t*{match[1]}$", re.M).search(chars, match.end())
        parts += [chars[done : match.end()], re.sub(".", ".", chars[match.end() : end.start() if end else 0])]
        done = end.start() if end else match.end()
    return "".join(parts) + chars[done:]


def text_of(node: Node, script: Text) -> Text:
    return script.cut(node.start_byte, node.end_byte)


def raw_words(nodes: Iterable[Node], script: Text) -> list[Text]:
    """The words before expansion. Nodes with only line continuations between them are one word."""
    ranges: list[list[int]] = []
    for node in nodes:
        if ranges and not script.chars[ranges[-1][1] : node.start_byte].replace("\\\n", ""):
            ranges[-1][1] = node.end_byte
        else:
            ranges.append([node.start_byte, node.end_byte])
    return [script.cut(start, end) for start, end in ranges if start < end]


def tokens(nodes: list[Node]) -> Iterator[Node]:
    """The operands and operators of a test in order. The grammar's grouping of them is not bash's."""
    stack = nodes[::-1]
    while stack:
        node = stack.pop()
        if node.type in _EXPRESSIONS:
            stack += node.children[::-1]
        elif node.type != "comment":
            yield node
